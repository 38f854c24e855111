// A kernel is plain data: a sum of scaled products of elementary factors.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/hash.hpp"
#include "ivbandit/base/limits.hpp"

namespace ivbandit {

namespace detail {

inline constexpr double kShortestLengthscale = 1e-50;  // It keeps squared distances finite.

enum class Shape : std::uint8_t { kPolynomial, kDelta, kRbf, kMatern };

struct Factor {
  Shape shape = Shape::kDelta;
  Index degree = 0;                  // Polynomial only.
  double offset = 0;                 // Polynomial only.
  double nu = kInfinity;             // Matern only.
  std::vector<double> lengthscales;  // RBF and Matern: one in all, or one a column.
  std::vector<Index> columns;        // Empty means every column.

  bool stationary() const { return shape == Shape::kRbf || shape == Shape::kMatern; }
  Index width(Index all) const { return columns.empty() ? all : length(columns); }
  Index column(Index j) const { return columns.empty() ? j : columns[j]; }
  double lengthscale(Index j) const { return lengthscales[lengthscales.size() == 1 ? 0 : j]; }

  void check_lengthscales(Index all) const {
    require(length(lengthscales) <= 1 || length(lengthscales) == width(all), "the kernel has ",
            lengthscales.size(), " length scales but acts on ", width(all),
            " columns; give one, or one a column");
  }
};

struct Term {
  double scale = 1;
  std::vector<Factor> factors;
};

}  // namespace detail

class Kernel {
 public:
  Kernel() : Kernel(linear()) {}

  // x.x' + offset
  static Kernel linear(double offset = 1) { return polynomial(1, offset); }

  // (x.x' + offset)^degree
  static Kernel polynomial(Index degree = 3, double offset = 1) {
    detail::require_between<Index>(degree, 1, limits::kPolynomialDegree, "degree");
    detail::require_non_negative(offset, "offset");
    return Kernel({detail::Shape::kPolynomial, degree, offset, kInfinity, {}, {}});
  }

  // exp(-r^2 / 2), where r is the distance in length scales.
  static Kernel rbf(std::vector<double> lengthscales = {1.0}) {
    return stationary(detail::Shape::kRbf, kInfinity, std::move(lengthscales));
  }

  // exp(-s), (1 + s) exp(-s) or (1 + s + s^2/3) exp(-s), where s = sqrt(2 nu) r.
  static Kernel matern(double nu = 2.5, std::vector<double> lengthscales = {1.0}) {
    detail::require(nu == 0.5 || nu == 1.5 || nu == 2.5, "nu must be 0.5, 1.5 or 2.5, got ", nu);
    return stationary(detail::Shape::kMatern, nu, std::move(lengthscales));
  }

  // 1 where two points are equal, else 0.
  static Kernel delta() { return Kernel(detail::Factor{}); }

  // The same kernel, reading only these columns of its input.
  Kernel on(const std::vector<Index>& columns) const {
    detail::require(!columns.empty(), "a kernel needs at least one column to act on");
    const Index smallest = *std::min_element(columns.begin(), columns.end());
    detail::require(smallest >= 0, "columns are numbered from 0, got ", smallest);
    check(detail::length(columns));
    Kernel result = *this;
    for (auto& term : result.terms_) {
      for (auto& factor : term.factors) {
        for (Index& column : factor.columns) column = columns[column];
        if (factor.columns.empty()) factor.columns = columns;
      }
    }
    return result;
  }

  friend Kernel operator+(Kernel a, const Kernel& b) {
    check_terms(a.terms_.size() + b.terms_.size());
    a.terms_.insert(a.terms_.end(), b.terms_.begin(), b.terms_.end());
    return a;
  }

  friend Kernel operator*(const Kernel& a, const Kernel& b) {
    check_terms(a.terms_.size() * b.terms_.size());
    Kernel result;
    result.terms_.clear();
    for (const auto& left : a.terms_) {
      for (const auto& right : b.terms_) {
        detail::Term& term = result.terms_.emplace_back(left);
        term.scale *= right.scale;
        term.factors.insert(term.factors.end(), right.factors.begin(), right.factors.end());
      }
    }
    return result;
  }

  friend Kernel operator*(double scale, Kernel kernel) {
    detail::require_positive(scale, "a kernel's scale");
    for (auto& term : kernel.terms_) term.scale *= scale;
    return kernel;
  }

  // Throws unless the kernel can read points with this many columns.
  void check(Index columns) const {
    each_factor([&](const detail::Factor& factor) {
      for (const Index column : factor.columns) {
        detail::require(column < columns, "the kernel reads column ", column, " but its input has ",
                        columns, " columns, numbered from 0");
      }
      factor.check_lengthscales(columns);
    });
  }

  bool uses(detail::Shape shape) const {
    bool found = false;
    each_factor([&](const detail::Factor& factor) { found = found || factor.shape == shape; });
    return found;
  }

  // True without RBF and Matern factors. A delta factor has one feature for each category seen.
  bool finite_rank() const { return !uses(detail::Shape::kRbf) && !uses(detail::Shape::kMatern); }

  // The smallest nu among the Matern factors; infinity without any.
  double roughest_nu() const {
    double nu = kInfinity;
    each_factor([&](const detail::Factor& factor) { nu = std::min(nu, factor.nu); });
    return nu;
  }

  // Inputs up to this size keep every feature, and sums of their products, finite.
  double largest_input() const {
    Index highest = 1;
    for (const auto& term : terms_) {
      Index degree = 0;
      for (const auto& factor : term.factors) degree += factor.degree;
      highest = std::max(highest, degree);
    }
    return std::pow(detail::kLargestValue, 1 / static_cast<double>(highest));
  }

  const std::vector<detail::Term>& terms() const { return terms_; }

  void add_to(detail::Hash& hash) const {
    for (const auto& term : terms_)
      hash.add(term.scale).add(static_cast<double>(term.factors.size()));
    each_factor([&](const detail::Factor& factor) {
      hash.add(static_cast<double>(factor.shape)).add(static_cast<double>(factor.degree));
      hash.add(factor.offset).add(factor.nu).add_all(factor.lengthscales).add_all(factor.columns);
    });
  }

 private:
  friend struct detail::Stored<Kernel>;

  explicit Kernel(const detail::Factor& factor) : terms_{detail::Term{1, {factor}}} {}

  static Kernel stationary(detail::Shape shape, double nu, std::vector<double> lengthscales) {
    detail::require(!lengthscales.empty(), "lengthscale must hold at least one number");
    for (const double value : lengthscales) {
      detail::require_between(value, detail::kShortestLengthscale,
                              std::numeric_limits<double>::max(), "lengthscale");
    }
    return Kernel({shape, 0, 0, nu, std::move(lengthscales), {}});
  }

  static void check_terms(std::size_t terms) {
    detail::require(terms <= limits::kKernelTerms, "multiplied out, the kernel has ", terms,
                    " terms; the limit is ", limits::kKernelTerms);
  }

  template <typename Visit>
  void each_factor(const Visit& visit) const {
    for (const auto& term : terms_) {
      for (const auto& factor : term.factors) visit(factor);
    }
  }

  std::vector<detail::Term> terms_;
};

}  // namespace ivbandit
