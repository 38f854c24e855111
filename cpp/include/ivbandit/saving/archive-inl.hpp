#pragma once

#include "ivbandit/saving/archive.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Archive& Archive::operator()(const char* name, FeaturesPtr& field) {
  std::optional<Index> place;
  if (!loading_ && field) {
    place = std::find(features_.begin(), features_.end(), field) - features_.begin();
    if (*place == length(features_)) features_.push_back(field);
  }
  (*this)(name, place);
  check(!place || (*place >= 0 && *place < length(features_)));
  if (loading_) field = place ? features_[*place] : nullptr;
  return *this;
}

IVBANDIT_INLINE Document::const_iterator Archive::find_section(const char* name) const {
  return std::find_if(document_.begin(), document_.end(),
                      [&](const Section& section) { return section.name == name; });
}

IVBANDIT_INLINE Value Archive::open_section(const char* name, Index version) {
  const auto found = document_.begin() + (find_section(name) - document_.cbegin());
  require_whole(found != document_.end() && found->version > 0);
  require(found->version <= version, "the file's section '", name, "' has version ", found->version,
          ", newer than version ", version, " that this ivbandit reads; upgrade ivbandit");
  Value fields = std::move(found->fields);
  document_.erase(found);
  return fields;
}

IVBANDIT_INLINE void Archive::transfer(Value& value, Vector& numbers) {
  if (loading_) numbers = Span<double>(value.as(Kind::kReals).reals).vector();
  if (!loading_) value = std::vector<double>(numbers.begin(), numbers.end());
}

IVBANDIT_INLINE void Archive::transfer(Value& value, RowMatrix& table) {
  if (loading_) table = value.matrix().matrix();
  if (!loading_) value = MatrixView(table);
}

IVBANDIT_INLINE void Archive::transfer(Value& value, Matrix& table) {
  if (loading_) table = value.matrix().matrix();
  if (!loading_) value = MatrixView(RowMatrix(table));
}

}  // namespace ivbandit::detail
