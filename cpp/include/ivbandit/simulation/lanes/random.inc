// Random, in lanes. Each lane has the sequence that its generator would have alone, bit for bit.

class Generators {
 public:
  // All lanes start as this one, until they are set. A normal number waits in all or in none.
  explicit Generators(const Random& random) : has_spare_(random.spare().has_value()) {
    for (Index lane = 0; lane < kWidth; ++lane) set(lane, random);
  }

  void set(Index lane, const Random& random) {
    for (std::size_t k = 0; k < 4; ++k) set_lane(state_[k], lane, random.state().at(k));
    set_lane(spare_, lane, random.spare().value_or(0));
  }

  EIGEN_ALWAYS_INLINE Real uniform() {
    return unit_of(next_bits(state_[0], state_[1], state_[2], state_[3]));
  }

  EIGEN_ALWAYS_INLINE Real normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const auto [u, v] = disc_point();
    const Real square = u * u + v * v;
    double logs[kWidth];
    std::memcpy(logs, &square, sizeof(logs));
    for (double& each : logs) each = std::log(each);
    Real logged;
    std::memcpy(&logged, logs, sizeof(logs));
    const Real stretch = root_of(-2.0 * logged / square);
    spare_ = v * stretch;
    return u * stretch;
  }

  EIGEN_ALWAYS_INLINE void skip_two_normals() { disc_point(); }

 private:
  // As unit_interval. Only the widest vectors convert integers.
  static EIGEN_ALWAYS_INLINE Real unit_of(Bits bits) {
#if defined(__GNUC__) && defined(EIGEN_VECTORIZE)
    if constexpr (kWidth == kWidest) return __builtin_convertvector(bits >> 11U, Real) * 0x1p-53;
#endif
    const Bits last = std::uint64_t{0} - ((bits >> 11U) & std::uint64_t{1});
    return (from_mantissa(bits >> 12U) - 1.0) + as_real(last & as_bits(all(0x1p-53)));
  }

  // Every lane tries until all have a point, and each then goes back to where it found its own.
  EIGEN_ALWAYS_INLINE Pair<Real> disc_point() {
    Pair<Real> point{-1.0 + 2.0 * uniform(), -1.0 + 2.0 * uniform()};
    Real room = room_of(point);
    Bits found[4] = {state_[0], state_[1], state_[2], state_[3]};
    do {
      const Pair<Real> next{-1.0 + 2.0 * uniform(), -1.0 + 2.0 * uniform()};
      IVBANDIT_UNROLL
      for (int k = 0; k < 4; ++k) found[k] = room > 0.0 ? found[k] : state_[k];
      point = {room > 0.0 ? point.first : next.first, room > 0.0 ? point.second : next.second};
      room = room > 0.0 ? room : room_of(next);
    } while (any_below(room, all(std::numeric_limits<double>::min())));
    IVBANDIT_UNROLL
    for (int k = 0; k < 4; ++k) state_[k] = found[k];
    return point;
  }

  // Positive within the disc, but for its centre.
  static EIGEN_ALWAYS_INLINE Real room_of(const Pair<Real>& point) {
    const Real square = point.first * point.first + point.second * point.second;
    return square * (1.0 - square);
  }

  Bits state_[4] = {};
  Real spare_ = {};
  bool has_spare_;
};
