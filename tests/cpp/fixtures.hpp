#pragma once

#include <catch2/catch.hpp>

#include "ivbandit/ivbandit.hpp"

using namespace ivbandit;

// The call must throw std::invalid_argument with these words somewhere in its message. Catch2's own
// macro of this name wants the whole message, and takes any type of exception.
#undef CHECK_THROWS_WITH
#define CHECK_THROWS_WITH(call, words) \
  CHECK_THROWS_MATCHES(call, std::invalid_argument, MessageContains(words))

class MessageContains : public Catch::MatcherBase<std::exception> {
 public:
  explicit MessageContains(std::string words) : words_(std::move(words)) {}

  bool match(const std::exception& error) const override {
    return std::string(error.what()).find(words_) != std::string::npos;
  }
  std::string describe() const override { return "has a message with: " + words_; }

 private:
  std::string words_;
};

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
