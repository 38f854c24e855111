// The steps of the random generators. Bits is 64 bits, or a vector of those. Each instruction set
// includes this file in a namespace of its own.

// One step of SplitMix64.
template <typename Bits>
EIGEN_ALWAYS_INLINE Bits scrambled(Bits x) {
  x += kGoldenRatioBits;
  x = (x ^ (x >> 30U)) * std::uint64_t{0xbf58476d1ce4e5b9};
  x = (x ^ (x >> 27U)) * std::uint64_t{0x94d049bb133111eb};
  return x ^ (x >> 31U);
}

template <typename Bits>
EIGEN_ALWAYS_INLINE Bits rotated(Bits x, unsigned by) {
  return (x << by) | (x >> (64U - by));
}

// One step of Blackman and Vigna's xoshiro256++, on its four words.
template <typename Bits>
EIGEN_ALWAYS_INLINE Bits next_bits(Bits& a, Bits& b, Bits& c, Bits& d) {
  const Bits result = rotated(a + d, 23) + a;
  const Bits shifted = b << 17U;
  c ^= a;
  d ^= b;
  b ^= c;
  a ^= d;
  c ^= shifted;
  d = rotated(d, 45);
  return result;
}
