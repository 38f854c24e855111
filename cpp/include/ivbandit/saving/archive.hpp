// Moves objects to and from the sections of a document. For each saved type T,
//
//   static void Stored<T>::transfer(Archive& archive, T& item)
//
// names its fields once, for both directions, and checks what it has loaded. Saving changes
// nothing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ivbandit/data/row_store.hpp"
#include "ivbandit/kernels/features.hpp"
#include "ivbandit/saving/document.hpp"

namespace ivbandit::detail {

class Archive {
 public:
  Archive() = default;  // For saving.
  explicit Archive(Document document) : loading_(true), document_(std::move(document)) {}

  bool loading() const { return loading_; }
  bool has_section(const char* name) const { return find_section(name) != document_.end(); }

  // Calls body() with the fields of this section at hand. Its serialiser writes `version`, and must
  // read every version up to that.
  template <typename Body>
  void section(const char* name, Index version, const Body& body) {
    Value fields = loading_ ? open_section(name, version) : Value();
    within(fields, body);
    if (!loading_) document_.push_back({name, version, std::move(fields)});
  }

  // The same for a record within the fields at hand.
  template <typename Body>
  void record(const char* name, const Body& body) {
    Value fields = loading_ ? fields_->take(name) : Value();
    within(fields, body);
    if (!loading_) fields_->set(name, std::move(fields));
  }

  // Transfers one field. An empty optional or a null pointer has none.
  template <typename T>
  Archive& operator()(const char* name, T& field) {
    Value value = loading_ ? fields_->take(name) : Value();
    transfer(value, field);
    if (!loading_) fields_->set(name, std::move(value));
    return *this;
  }

  template <typename T>
  Archive& operator()(const char* name, std::optional<T>& field) {
    if (loading_) field = fields_->has(name) ? std::optional<T>(T()) : std::nullopt;
    return field ? (*this)(name, *field) : *this;
  }

  // For a field that a file may lack. `present` says whether to save it.
  template <typename T>
  Archive& if_present(const char* name, T& field, bool present = true) {
    return (loading_ ? fields_->has(name) : present) ? (*this)(name, field) : *this;
  }

  // Features are stored once, in a section of their own, however many objects share them.
  Archive& operator()(const char* name, FeaturesPtr& field);
  std::vector<FeaturesPtr>& shared_features() { return features_; }

  // For a counter or a size, so that arithmetic on it cannot overflow.
  Archive& count(const char* name, Index& field) {
    (*this)(name, field).check(field >= 0 && field <= limits::kRounds);
    return *this;
  }

  // An enumeration is stored by name. `names` follows its order.
  template <typename Enum>
  Archive& choice(const char* name, Enum& field, const std::vector<std::string>& names) {
    std::string text = loading_ ? "" : names.at(static_cast<std::size_t>(field));
    (*this)(name, text);
    const auto place = std::find(names.begin(), names.end(), text) - names.begin();
    check(place < length(names));
    if (loading_) field = static_cast<Enum>(place);
    return *this;
  }

  template <typename Enum>
  Archive& choice(const char* name, std::optional<Enum>& field,
                  const std::vector<std::string>& names) {
    if (loading_) field = fields_->has(name) ? std::optional<Enum>(Enum()) : std::nullopt;
    return field ? choice(name, *field, names) : *this;
  }

  void check(bool consistent) const { require_whole(!loading_ || consistent); }

  template <typename Table>
  void check_shape(const Table& table, Index rows, Index cols) const {
    check(table.rows() == rows && table.cols() == cols);
  }

  template <typename Indices>
  void check_below(const Indices& indices, Index end) const {
    for (const Index index : indices) check(index >= 0 && index < end);
  }

  // When saving, the sections so far. When loading, those that have not been read.
  const Document& document() const { return document_; }

 private:
  using Kind = Value::Kind;

  Document::const_iterator find_section(const char* name) const;
  Value open_section(const char* name, Index version);

  template <typename Body>
  void within(Value& fields, const Body& body) {
    check(fields.kind == Kind::kRecord);
    Value* const outer = std::exchange(fields_, &fields);
    body();
    fields_ = outer;
    check(fields.items.empty());  // A field that nobody read would be knowledge lost.
  }

  template <typename T>
  void transfer(Value& value, T& item) {
    if constexpr (std::is_same_v<T, bool>) {
      if (loading_) item = value.integer() != 0;
      if (!loading_) value = Index{item};
    } else if constexpr (std::is_integral_v<T>) {
      if (loading_) item = static_cast<T>(value.integer());
      if (!loading_) value = static_cast<Index>(item);
    } else {
      within(value, [&] { Stored<T>::transfer(*this, item); });
    }
  }

  template <typename T>
  void transfer(Value& value, std::vector<T>& items) {
    if (loading_) items.clear();
    if (loading_) items.resize(value.as(Kind::kList).items.size());
    if (!loading_) (value = Value(Kind::kList)).items.resize(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) transfer(value.items[i], items[i]);
  }

  template <typename T>
  void transfer(Value& value, std::map<Index, T>& items) {
    within(value, [&] {
      std::vector<Index> keys;
      keys.reserve(items.size());
      for (const auto& [key, item] : items) keys.push_back(key);
      (*this)("keys", keys);
      Value list = loading_ ? fields_->take("values") : Value(Kind::kList);
      if (!loading_) list.items.resize(keys.size());
      check(list.as(Kind::kList).items.size() == keys.size());
      for (std::size_t i = 0; i < keys.size(); ++i) {
        check(items.count(keys[i]) == 0);
        transfer(list.items[i], items[keys[i]]);
      }
      if (!loading_) fields_->set("values", std::move(list));
    });
  }

  void transfer(Value& value, double& number) {
    if (loading_) number = value.real();
    if (!loading_) value = number;
  }
  void transfer(Value& value, std::string& text) {
    if (loading_) text = value.as(Kind::kText).text;
    if (!loading_) value = text;
  }
  void transfer(Value& value, std::vector<Index>& numbers) {
    if (loading_) numbers = value.as(Kind::kIntegers).integers;
    if (!loading_) value = numbers;
  }
  void transfer(Value& value, std::vector<double>& numbers) {
    if (loading_) numbers = value.as(Kind::kReals).reals;
    if (!loading_) value = numbers;
  }
  void transfer(Value& value, Vector& numbers);
  void transfer(Value& value, RowMatrix& table);
  void transfer(Value& value, Matrix& table);
  void transfer(Value& value, RowStore& rows) {
    if (loading_) rows = RowStore(value.matrix());
    if (!loading_) value = rows.view();
  }

  bool loading_ = false;
  Document document_;
  Value* fields_ = nullptr;
  std::vector<FeaturesPtr> features_;
};

}  // namespace ivbandit::detail
