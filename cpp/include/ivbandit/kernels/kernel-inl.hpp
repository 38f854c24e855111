#pragma once

#include <algorithm>

#include "ivbandit/kernels/kernel.hpp"

namespace ivbandit {
namespace detail {

IVBANDIT_INLINE void Factor::check_lengthscales(Index all) const {
  require(length(lengthscales) <= 1 || length(lengthscales) == width(all), "the kernel has ",
          lengthscales.size(), " length scales but acts on ", width(all),
          " columns; give one, or one a column");
}

}  // namespace detail

IVBANDIT_INLINE Kernel Kernel::matern(double nu, std::vector<double> lengthscales) {
  detail::require(nu == 0.5 || nu == 1.5 || nu == 2.5, "nu must be 0.5, 1.5 or 2.5, got ", nu);
  return stationary(detail::Shape::kMatern, nu, std::move(lengthscales));
}

IVBANDIT_INLINE Kernel Kernel::on(const std::vector<Index>& columns) const {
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

IVBANDIT_INLINE void Kernel::check(Index columns) const {
  each_factor([&](const detail::Factor& factor) {
    for (const Index column : factor.columns) {
      detail::require(column < columns, "the kernel reads column ", column, " but its input has ",
                      columns, " columns, numbered from 0");
    }
    factor.check_lengthscales(columns);
  });
}

IVBANDIT_INLINE bool Kernel::uses(detail::Shape shape) const {
  bool found = false;
  each_factor([&](const detail::Factor& factor) { found = found || factor.shape == shape; });
  return found;
}

IVBANDIT_INLINE double Kernel::roughest_nu() const {
  double nu = kInfinity;
  each_factor([&](const detail::Factor& factor) { nu = std::min(nu, factor.nu); });
  return nu;
}

IVBANDIT_INLINE double Kernel::largest_input() const {
  Index highest = 1;
  for (const auto& term : terms_) {
    Index degree = 0;
    for (const auto& factor : term.factors) degree += factor.degree;
    highest = std::max(highest, degree);
  }
  return std::pow(detail::kLargestValue, 1 / static_cast<double>(highest));
}

IVBANDIT_INLINE void Kernel::add_to(detail::Hash& hash) const {
  for (const auto& term : terms_)
    hash.add(term.scale).add(static_cast<double>(term.factors.size()));
  each_factor([&](const detail::Factor& factor) {
    hash.add(static_cast<double>(factor.shape)).add(static_cast<double>(factor.degree));
    hash.add(factor.offset).add(factor.nu).add_all(factor.lengthscales).add_all(factor.columns);
  });
}

IVBANDIT_INLINE Kernel Kernel::stationary(detail::Shape shape, double nu,
                                          std::vector<double> lengthscales) {
  detail::require(!lengthscales.empty(), "lengthscale must hold at least one number");
  for (const double value : lengthscales) {
    detail::require_between(value, detail::kShortestLengthscale, std::numeric_limits<double>::max(),
                            "lengthscale");
  }
  return Kernel({shape, 0, 0, nu, std::move(lengthscales), {}});
}

IVBANDIT_INLINE void Kernel::check_terms(std::size_t terms) {
  detail::require(terms <= limits::kKernelTerms, "multiplied out, the kernel has ", terms,
                  " terms; the limit is ", limits::kKernelTerms);
}

}  // namespace ivbandit
