// Exponential families:  density proportional to exp((y z - m(z)) / g),  for a score z.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ivbandit/model/families/bernoulli.hpp"
#include "ivbandit/model/families/gamma.hpp"
#include "ivbandit/model/families/gaussian.hpp"
#include "ivbandit/model/families/poisson.hpp"

namespace ivbandit {
namespace detail {

// A new family is a file in families/ and an entry at the end of this list.
using Families = std::variant<Bernoulli, Gaussian, Poisson, Gamma>;

template <std::size_t... Places>
constexpr std::array<Families, sizeof...(Places)> list_families(
    std::index_sequence<Places...> /*places*/) {
  return {Families(std::in_place_index<Places>)...};
}
inline constexpr auto kFamilies =
    list_families(std::make_index_sequence<std::variant_size_v<Families>>());

// In the order of the list. Python and saved files call a family by its name.
std::vector<std::string> family_names();

}  // namespace detail

// A place in the list of families.
enum class FamilyKind : std::uint8_t { kBernoulli, kGaussian, kPoisson, kGamma };

class Family {
 public:
  // The dispersion g is the variance for Gaussian, and 1 / shape for Gamma.
  explicit Family(FamilyKind kind = FamilyKind::kBernoulli, double dispersion = 1);

  FamilyKind kind() const { return static_cast<FamilyKind>(rules_.index()); }
  double dispersion() const { return dispersion_; }
  bool is(FamilyKind other) const { return kind() == other; }

  // Calls use(the family's struct), so that a loop within it is compiled for each family.
  template <typename Use>
  decltype(auto) with_rules(const Use& use) const {
    return std::visit(use, rules_);
  }

  // mu(z), mu'(z), and the z of a given mean.
  double mean(double z) const;
  double slope(double z) const;
  double score(double mean) const;

  // The negative log-likelihood, up to a constant, of `count` rewards that add up to `sum`,
  double loss(double z, double count, double sum) const;
  // minus its derivative in z,
  double residual(double z, double count, double sum) const;
  // and its second derivative.
  double weight(double z, double count, double sum) const;
  // The weight that one reward is expected to have.
  double expected_weight(double z) const { return weight(z, 1, mean(z)); }
  // That of a reward.
  double variance(double z) const {
    const double weight = expected_weight(z);
    return weight > 0 ? slope(z) * slope(z) / weight : 0;
  }

  void require_support(double y) const;

 private:
  detail::Families rules_;
  double dispersion_;
};

}  // namespace ivbandit
