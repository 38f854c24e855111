// A kernel is plain data: a sum of scaled products of elementary factors.
#pragma once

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

  void check_lengthscales(Index all) const;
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
  static Kernel matern(double nu = 2.5, std::vector<double> lengthscales = {1.0});

  // 1 where two points are equal, else 0.
  static Kernel delta() { return Kernel(detail::Factor{}); }

  // The same kernel, reading only these columns of its input.
  Kernel on(const std::vector<Index>& columns) const;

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
  void check(Index columns) const;
  bool uses(detail::Shape shape) const;

  // True without RBF and Matern factors. A delta factor has one feature for each category seen.
  bool finite_rank() const { return !uses(detail::Shape::kRbf) && !uses(detail::Shape::kMatern); }

  // The smallest nu among the Matern factors; infinity without any.
  double roughest_nu() const;

  // Inputs up to this size keep every feature, and sums of their products, finite.
  double largest_input() const;

  const std::vector<detail::Term>& terms() const { return terms_; }

  void add_to(detail::Hash& hash) const;

 private:
  friend struct detail::Stored<Kernel>;

  explicit Kernel(const detail::Factor& factor) : terms_{detail::Term{1, {factor}}} {}

  static Kernel stationary(detail::Shape shape, double nu, std::vector<double> lengthscales);
  static void check_terms(std::size_t terms);

  template <typename Visit>
  void each_factor(const Visit& visit) const {
    for (const auto& term : terms_) {
      for (const auto& factor : term.factors) visit(factor);
    }
  }

  std::vector<detail::Term> terms_;
};

}  // namespace ivbandit
