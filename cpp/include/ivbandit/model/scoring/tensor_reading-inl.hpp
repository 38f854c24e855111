#pragma once

#include <memory>

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/model/score_step.hpp"
#include "ivbandit/model/scoring/tensor_reading.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void TensorReading::read(const Posterior& posterior, Rounds& rounds,
                                         Purpose purpose) {
  if (rounds.size > 1) rounds = rounds.segment(0, 1);
  rounds_ = &rounds;
  purpose_ = purpose;
  read(posterior,
       {rounds.context(0),
        rounds.menu(0),
        posterior.inputs.reads_instruments ? rounds.instruments_of(0) : MatrixView(),
        {},
        0,
        0,
        rounds.pairs(0)},
       purpose == Purpose::kChoice);
  if (purpose == Purpose::kChoice) reduce_covariance();
}

IVBANDIT_INLINE void TensorReading::write_scores(double* out) {
  for (const Arm& arm : arms_) *out++ = arm.score;
}

IVBANDIT_INLINE void TensorReading::write_variances(double* out) {
  for (Index a = 0; a < length(arms_); ++a)
    out[a] = purpose_ == Purpose::kChoice ? most_variance(a) : whole_variance(a);
}

IVBANDIT_INLINE void TensorReading::write_gap_variances(const Gaps& gaps, GapVariance* out) {
  const auto slope = [&](Index a) { return gaps.slopes.empty() ? 1 : gaps.slopes[a]; };
  const auto variance_of_worth = [&](Index a) { return slope(a) * slope(a) * most_variance(a); };
  constexpr Index kManyArms = 256;  // With fewer, a covariance costs too little to pass over.
  const Index leader = gaps.leaders[0];
  measure(leader);
  const double its_variance = variance_of_worth(leader);
  for (Index a = 0; a < length(arms_); ++a) {
    if (a == leader || !rounds_->is_available(0, a)) continue;
    const double behind = gaps.worths[leader] - std::max(gaps.worths[a], gaps.least_worth);
    if (!arms_[a].measured && behind > gaps.reach * std::sqrt(variance_of_worth(a) + its_variance))
      continue;
    measure(a);
    const double own = variance_of_worth(a);
    if (length(arms_) > kManyArms &&
        behind > gaps.reach * (std::sqrt(own) + std::sqrt(its_variance)))
      continue;
    if (std::exchange(arms_[a].leader, leader) != leader)
      arms_[a].with_leader = shared_covariance(a, leader);
    const double shared = slope(a) * slope(leader) * arms_[a].with_leader;
    out[a].posterior = std::max(own + its_variance - 2 * shared, 0.0);
    out[a].excess = own - its_variance;
  }
}

IVBANDIT_INLINE void TensorReading::read(const Posterior& posterior, const PlayedRound& round,
                                         bool follows_moves) {
  posterior_ = &posterior;
  const TensorFeatures& features = *posterior.tensor;
  read_context(round);
  read_actions(round);
  const auto reduced = reduce_means();
  const bool own_parts = posterior.keyed.most_own_parts > 0;
  const double prior = own_parts ? phi().cwiseAbs2().dot(posterior.keyed.own_variances) : 0;
  const double level_prior =
      own_parts ? posterior.keyed.own_level_variance * static_cast<double>(levels_.size()) : 0;
  shared_levels_ = posterior.keyed.levels.sum(levels_, posterior.keyed.level_variance);
  arms_.resize(round.arms());
  const auto x = phi();
  for (Index a = 0; a < round.arms(); ++a) {
    Arm& arm = arms_[a];
    arm = {own_parts ? posterior.keyed.own_part(keys_[a]) : nullptr, shared_levels_.mean, 0, prior,
           level_prior};
    if (arm.part == nullptr) {
      arm.fitted_score += psi(a).dot(reduced.col(0));
    } else {
      const Effect own = arm.part->levels.sum(levels_, posterior.keyed.own_level_variance);
      arm.fitted_score += dot(x, arm.part->mean) + own.mean;
      arm.level_variance = own.variance;

      arm.measured = false;
      if (features.reads_actions()) {
        measure(a);
        arm.following = std::min(arm.own_variance / prior, 1.0);
      }
    }
    arm.score = arm.fitted_score + arm.following * psi(a).dot(reduced.col(1));
    if (arm.part == nullptr || arm.part->action.size() == 0) continue;
    const auto move = psi(a) - arm.part->action;
    if (move.squaredNorm() < kEpsilon) continue;
    const double fitted = move.dot(reduced.col(0));
    arm.fitted_score += fitted;
    arm.score += fitted + (1 - arm.following) * move.dot(reduced.col(1));
    if (follows_moves) follow_move(a);
  }
  if (!levels_.empty() && features.reads_actions()) add_crossed_effects();
  if (!sharers_.empty()) add_unread_categories(round.arms() > 1);
}

IVBANDIT_INLINE void TensorReading::add_unread_categories(bool waits) {
  const LevelEffects& effects = posterior_->keyed.levels;
  for (Index a = 0; a < length(arms_); ++a) {
    for (const Index level : unread_[a]) {
      if (!is_new(arms_[a]) || (waits && sharers_[level] == 1 && effects.known.count(level) == 0))
        continue;
      const Effect effect = effects.sum({&level, 1}, posterior_->per_action_left_out.linear);
      arms_[a].fitted_score += effect.mean;
      arms_[a].score += effect.mean;
      arms_[a].level_variance += effect.variance;
    }
  }
}

IVBANDIT_INLINE void TensorReading::follow_move(Index a) {
  moved_.push_back(a);
  unmoved_.append(Span<double>(psi(a).data(), psi(a).size()));
  psi(a) -= (1 - std::exchange(arms_[a].following, 1)) * arms_[a].part->action;
}

IVBANDIT_INLINE Span<Index> TensorReading::crossed_with(Index category) {
  crossed_.clear();
  for (const Index level : levels_) crossed_.push_back(crossed(level, category));
  return crossed_;
}

IVBANDIT_INLINE void TensorReading::add_crossed_effects() {
  const KeyedEffects& keyed = posterior_->keyed;
  by_category_.clear();
  for (Index a = 0; a < length(arms_); ++a) {
    for (const Index category : categories_[a]) {
      const auto [found, is_new] = by_category_.try_emplace(category);
      if (is_new) found->second = keyed.levels.sum(crossed_with(category), keyed.crossed_variance);
      arms_[a].fitted_score += found->second.mean;
      arms_[a].score += found->second.mean;
      arms_[a].level_variance += found->second.variance;
    }
  }
}

IVBANDIT_INLINE Eigen::Map<Vector> TensorReading::psi(Index a) {
  const Index size = posterior_->tensor->action.size();
  return {psi_.vector(size * length(keys_)).data() + a * size, size};
}

IVBANDIT_INLINE void TensorReading::measure(Index a) {
  Arm& arm = arms_[a];
  if (!std::exchange(arm.measured, true)) arm.own_variance = load(*arm.part).squaredNorm();
}

IVBANDIT_INLINE double TensorReading::own_variance(Index a) const {
  const Arm& arm = arms_[a];
  const double change = arm.part == nullptr ? 1 : posterior_->noise_of(*arm.part) / arm.part->noise;
  return change * (arm.own_variance + arm.level_variance);
}

IVBANDIT_INLINE void TensorReading::reduce_covariance() {
  const TensorFeatures& features = *posterior_->tensor;
  if (!features.reads_actions()) return;
  const Index P = features.pairs();
  const Index J = features.action.size();
  auto lifted = lifted_.vector(P);
  for (Index k = 0; k < P; ++k) lifted[k] = phi()[features.context_of[k]];
  auto column = gain_.vector(P);
  auto C = reduced_.matrix(J, J);
  C.setZero();
  for (Index first = 0, last = 0; first < P; first = last) {
    const Index j = features.action_of[first];
    while (last < P && features.action_of[last] == j) ++last;
    column.setZero();
    add_columns(posterior_->covariance.block(first, first, P - first, last - first),
                lifted.segment(first, last - first), column.tail(P - first));
    for (Index k = first; k < P; ++k) C(features.action_of[k], j) += lifted[k] * column[k];
  }
  mirror_lower(C);
  auto pushed = pushed_.matrix(J, length(keys_));
  pushed.setZero();
  add_product(C, Eigen::Map<Matrix>(psi(0).data(), J, length(keys_)), pushed);
  for (Index a = 0; a < length(arms_); ++a)
    arms_[a].shared_variance = std::max(shared_covariance(a, a), 0.0);
}

IVBANDIT_INLINE Scratch::Block TensorReading::joint_root(Index /*round*/, double* own) {
  for (Index a = 0; a < length(arms_); ++a) {
    measure(a);
    own[a] = own_variance(a);
  }
  const Index J = posterior_->tensor->action.size();
  auto root = root_.matrix(length(keys_), J);
  root.setZero();
  if (!posterior_->tensor->reads_actions()) return root;
  auto C = reduced_.matrix(J, J);
  factor_semidefinite(C);
  add_inner_products(Eigen::Map<Matrix>(psi(0).data(), J, length(keys_)), C, root);
  for (Index a = 0; a < root.rows(); ++a) root.row(a) *= arms_[a].following;
  return root;
}

IVBANDIT_INLINE double TensorReading::shared_covariance(Index a, Index b) {
  if (!posterior_->tensor->reads_actions()) return 0;
  const auto pushed = pushed_.matrix(psi(a).size(), length(keys_));
  return arms_[a].following * arms_[b].following * psi(a).dot(pushed.col(b));
}

IVBANDIT_INLINE double TensorReading::whole_variance(Index a) {
  measure(a);
  const Posterior& posterior = *posterior_;
  const TensorFeatures& features = *posterior.tensor;
  const Arm& arm = arms_[a];
  Vector slope = phi();  // Of the score in M_a theta:  Lambda A_a phi.
  if (arm.part != nullptr)
    slope = covariance_times(arm.part->root, slope).cwiseQuotient(posterior.keyed.own_variances);
  Vector lifted = Vector::Zero(features.pairs());
  features.add_lifted(slope, psi(a), lifted);
  if (arm.part != nullptr && arm.part->action.size() > 0)
    features.add_lifted(phi() - slope, psi(a) - arm.part->action, lifted);
  const double level_prior =
      posterior.keyed.own_level_variance * static_cast<double>(levels_.size());
  const double level_share =
      arm.part != nullptr && level_prior > 0 ? arm.level_variance / level_prior : 1;
  return own_variance(a) + std::max(lifted.dot(product(posterior.covariance, lifted).col(0)), 0.0) +
         level_share * level_share * shared_levels_.variance +
         left_out_.times(posterior.per_context_left_out) +
         actions_left_out_[a].times(posterior.per_action_left_out);
}

IVBANDIT_INLINE PredictionError TensorReading::update(Posterior& posterior,
                                                      const PlayedRound& round, double reward) {
  read(posterior, round, true);
  measure(0);
  const TensorFeatures& features = *posterior.tensor;
  const Arm& arm = arms_[0];
  OwnPart* part = nullptr;
  if (arm.part != nullptr) {
    part = &posterior.keyed.own_parts.at(keys_[0]);
  } else if (length(posterior.keyed.own_parts) < posterior.keyed.most_own_parts) {
    part = &posterior.keyed.own_parts.emplace(keys_[0], posterior.prior_part(psi(0))).first->second;
    if (is_named(keys_[0]) && features.reads_actions()) part->action = psi(0);
    part->is_new = true;
    load(*part);
  }
  auto lifted = lifted_.vector(features.pairs());
  auto gain = gain_.vector(features.pairs());
  double shared_variance = 0;
  if (features.reads_actions()) {
    lifted.setZero();
    gain.setZero();
    features.add_lifted(phi(), psi(0), lifted);
    lifted *= arm.following;
    add_columns(posterior.covariance, lifted, gain);
    shared_variance = std::max(lifted.dot(gain), 0.0);
  }
  const double level_variance = arm.level_variance + shared_levels_.variance;
  const double variance = arm.own_variance + level_variance + shared_variance;
  const auto [target, weight] =
      working_response(posterior, arm.score, variance / posterior.noise, reward);
  const double noise = (part != nullptr ? part->noise : posterior.noise) / weight;
  const double per_total = 1 / (noise + variance);
  const double surprise = target - arm.score;
  const double slope = posterior.slope(arm.score);
  // Beyond the rows that the features were made for, any score is a guess.
  const double unread = left_out_.linear + actions_left_out_[0].linear;
  const double own = part != nullptr ? posterior.noise_of(*part) : posterior.noise;
  const PredictionError error{reward - posterior.mean(arm.score),
                              own * posterior.variance(arm.score),
                              slope * slope * (variance + unread)};
  if (features.reads_actions()) {
    posterior.theta += surprise * per_total * gain;
    add_outer(gain, gain, posterior.covariance, -per_total);
  }
  update_levels(levels_, posterior.keyed.levels, posterior.keyed.level_variance, surprise,
                per_total);
  for (const Index category : categories_[0])
    update_levels(crossed_with(category), posterior.keyed.levels, posterior.keyed.crossed_variance,
                  surprise, per_total);
  if (is_new(arm))
    update_levels(unread_[0], posterior.keyed.levels, posterior.per_action_left_out.linear,
                  surprise, per_total);
  posterior.rewards += 1;
  posterior.range.extend(reward);
  if (part == nullptr) return error;
  update_levels(levels_, part->levels, posterior.keyed.own_level_variance, surprise, per_total);
  const double own_noise = noise + level_variance;
  auto direction = direction_.vector(phi().size());
  observe_in_root(loadings_.vector(phi().size()).data(), 1 / own_noise, part->root,
                  direction.data(), root_work_);
  part->mean +=
      (target - arm.fitted_score) / (own_noise + arm.own_variance) * direction.cast<double>();
  part->squares += part->noise * surprise * surprise * per_total;
  part->residual_rows += 1;
  return error;
}

IVBANDIT_INLINE Scratch::Block TensorReading::reduce_means() {
  const Posterior& posterior = *posterior_;
  const TensorFeatures& features = *posterior.tensor;
  const auto x = phi();
  auto reduced = reduced_.matrix(features.action.size(), 2);
  reduced.setZero();
  if (!features.reads_actions()) {  // Then theta has no other pairs, and stays as it was fitted.
    reduced(0, 0) = x.dot(posterior.keyed.given);
    return reduced;
  }
  for (Index k = 0; k < features.pairs(); ++k) {
    const double feature = x[features.context_of[k]];
    reduced(features.action_of[k], 0) += feature * posterior.keyed.given[k];
    reduced(features.action_of[k], 1) += feature * (posterior.theta[k] - posterior.keyed.given[k]);
  }
  return reduced;
}

IVBANDIT_INLINE std::pair<double, double> TensorReading::working_response(
    const Posterior& posterior, double score, double variance, double reward) {
  constexpr double kLeastWeight = 1e-12;
  if (posterior.is_linear()) return {posterior.score(reward), 1};
  const ScoreStep found = ScoreStep::of(posterior, posterior.centre + score, variance, reward, 0);
  const double weight = std::max(found.weight, kLeastWeight);
  return {score + found.step * (variance + 1 / weight), weight};
}

IVBANDIT_INLINE void TensorReading::update_levels(Span<Index> levels, LevelEffects& effects,
                                                  double prior, double surprise, double per_total) {
  for (const Index level : levels) {
    Effect& effect = effects.known.try_emplace(level, Effect{0, prior}).first->second;
    const double share = effect.variance * per_total;
    effect.mean += share * surprise;
    effect.variance *= 1 - share;
  }
}

IVBANDIT_INLINE Eigen::Map<Eigen::VectorXf> TensorReading::load(const OwnPart& part) {
  auto result = loadings_.vector(phi().size());
  write_loadings(part.root, narrow_phi_.vector(phi().size()).data(), result.data());
  return result;
}

IVBANDIT_INLINE void TensorReading::write_phi(Span<double> shown) {
  struct Latest {
    std::weak_ptr<const TensorFeatures> features;
    Tape shown;
    Scratch phi;
    AdaptiveFeatures::LeftOut left_out;
  };
  auto& latest = per_thread<Latest>();
  const TensorFeaturesPtr& features = posterior_->tensor;
  auto known = latest.phi.vector(features->size());
  if (latest.features.lock() != features ||
      !same_bits(shown, {latest.shown.data(), latest.shown.size()})) {
    latest.features.reset();
    latest.left_out = features->context.write(shown, known.data(), scratch_);
    latest.shown.clear();
    latest.shown.append(shown);
    latest.features = features;
  }
  phi() = known;
  left_out_ = latest.left_out;
  PackedRoot<float>::narrow(known.data(), known.size(), narrow_phi_.vector(known.size()).data());
}

IVBANDIT_INLINE void TensorReading::read_context(const PlayedRound& round) {
  const TensorFeatures& features = *posterior_->tensor;
  shown_.clear();
  posterior_->inputs.append_round(round, shown_);
  write_phi({shown_.data(), shown_.size()});
  levels_.clear();
  features.context.columns().find_levels({shown_.data(), shown_.size()}, round.pairs, levels_);
}

IVBANDIT_INLINE void TensorReading::read_actions(const PlayedRound& round) {
  const InputLayout& inputs = posterior_->inputs;
  const bool comparable = features_ == posterior_->tensor && length(keys_) == round.arms();
  if (!comparable) features_ = posterior_->tensor;
  const Index J = features_->action.size();
  for (Index k = 0; k < length(moved_) && comparable; ++k)
    psi(moved_[k]) = Span<double>(unmoved_.data() + k * J, J).vector();
  moved_.clear();
  unmoved_.clear();
  keys_.resize(round.arms());
  versions_.resize(round.arms());
  categories_.resize(round.arms());
  unread_.resize(round.arms());
  bool has_changed = false;
  actions_left_out_.resize(round.arms());
  for (Index a = 0; a < round.arms(); ++a) {
    const ArmKey version = inputs.version(round, a);
    keys_[a] = round.actions.has_items() ? round.actions.key(a) : version;
    if (std::exchange(versions_[a], version) == version && comparable) continue;
    shown_.clear();
    if (features_->reads_actions()) inputs.append_arm(round, a, shown_);
    actions_left_out_[a] =
        features_->action.write({shown_.data(), shown_.size()}, psi(a).data(), scratch_);
    has_changed = true;
    categories_[a].clear();
    unread_[a].clear();
    if (keys_[a] == version || !features_->reads_actions()) continue;
    const Span<double> shown(shown_.data(), shown_.size());
    features_->find_categories(shown, categories_[a]);
    features_->action.columns().find_levels(shown, round.actions.pairs(a), unread_[a]);
    for (Index& category : unread_[a]) category = crossed(-1, category);
  }
  if (!has_changed) return;
  sharers_.clear();
  for (const std::vector<Index>& levels : unread_) {
    for (const Index level : levels) ++sharers_[level];
  }
}

}  // namespace ivbandit::detail
