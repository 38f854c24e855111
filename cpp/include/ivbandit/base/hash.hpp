// Hashes of numbers, which are the same on every machine.
#pragma once

#include <cstdint>
#include <cstring>

#include "ivbandit/base/random.hpp"

namespace ivbandit::detail {

class Hash {
 public:
  // Numbers that compare equal, as 0 and -0 do, hash alike.
  Hash& add(double number) {
    number += 0.0;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    state_ = (state_ ^ bits ^ (state_ >> 32U)) * kGoldenRatioBits + 1;
    return *this;
  }

  template <typename Numbers>
  Hash& add_all(const Numbers& numbers) {
    for (const auto number : numbers) add(static_cast<double>(number));
    return add(static_cast<double>(numbers.size()));
  }

  std::uint64_t value() const { return scramble(state_); }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace ivbandit::detail
