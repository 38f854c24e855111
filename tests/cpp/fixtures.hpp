#pragma once

#include "check.hpp"
#include "ivbandit/ivbandit.hpp"

using namespace ivbandit;

inline RowMatrix normals(Index rows, Index cols, std::uint64_t seed) {
  detail::Random random(seed);
  return detail::drawn(rows, cols, [&] { return random.normal(); });
}

template <typename Kind, typename Options>
std::unique_ptr<Policy> with_kernel(Options options, const Kernel& kernel) {
  options.kernel = kernel;
  return std::make_unique<Kind>(options);
}

inline std::vector<std::unique_ptr<Policy>> every_policy(const Kernel& kernel) {
  std::vector<std::unique_ptr<Policy>> policies;
  policies.push_back(std::make_unique<Uniform>());
  policies.push_back(with_kernel<DIVELS>(DIVELSOptions(), kernel));
  policies.push_back(with_kernel<IVBandit>(IVBanditOptions(), kernel));
  policies.push_back(with_kernel<KernelIGW>(KernelIGWOptions(), kernel));
  policies.push_back(with_kernel<GKBUCB>(GKBUCBOptions(), kernel));
  policies.push_back(with_kernel<KernelUCB>(KernelUCBOptions(), kernel));
  policies.push_back(with_kernel<KernelTS>(KernelTSOptions(), kernel));
  return policies;
}

inline bool close(const Matrix& a, const Matrix& b, double tolerance) {
  return a.rows() == b.rows() && a.cols() == b.cols() && (a - b).norm() <= tolerance * b.norm();
}
