#pragma once

#include <utility>

#include "ivbandit/evidence/control/control_function.hpp"
#include "ivbandit/evidence/control/control_tuning.hpp"
#include "ivbandit/evidence/control/gauss_newton.hpp"
#include "ivbandit/evidence/control/hidden_average.hpp"
#include "ivbandit/linalg/cholesky.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ControlFunction::ControlFunction(const ControlledRows& rows,
                                                 const FirstStageRows& first_stage,
                                                 const Execution& execution)
    : rows_(rows), first_stage_(first_stage), execution_(execution), n_(rows.y.size()) {
  const TreatmentResiduals residuals(first_stage, execution);
  const Matrix& V = residuals.residuals();
  Q_ = residuals.basis().topLeftCorner(n_, V.cols() > 0 ? residuals.basis().cols() : 0);
  H_ = curves_of(V);
  const double nudge = 1e-4;  // Of v, for a numerical slope.
  slopes_ = (curves_of(V.topRows(n_).array() + nudge) - H_.topRows(n_)) / nudge;
  H_.rowwise() -=
      (inner_products(H_, first_stage.weights) / first_stage.weights.sum()).col(0).transpose();
  V_ = V.topRows(n_);
  explained_ = residuals.explained().topRows(n_);
  products_.resize(n_, 0);
  add_products(side_by_side(residuals.spreads().topRows(n_), rows.partners));
}

IVBANDIT_INLINE ControlledFit ControlFunction::fit(const Response& response, Model prior,
                                                   const Vector& variances) const {
  GaussNewton expansion(*this, start(response, prior), variances);
  prior.sources.emplace_back();
  solve(prior, {0, prior.learns_variances() ? kControlTuning.variance_steps : 0}, execution_,
        &expansion);
  return finish(expansion);
}

IVBANDIT_INLINE double ControlFunction::lead_of_logarithm(const Model& prior, Rival rival) const {
  RewardSummary rewards;
  for (Index i = 0; i < n_; ++i) {
    if (rows_.weights[i] > 0) rewards.merge({rows_.weights[i], rows_.y[i], rows_.squares(i, 0)});
  }
  Response logarithm = Response::of(Link::kLog);
  Response identity = Response::of(Link::kIdentity);
  logarithm.centre_on(rewards);
  identity.centre_on(rewards);
  identity.scale = std::sqrt(rewards.squares / rewards.count);
  if (!rewards_differ(identity.centre, identity.scale)) return 0;
  const ControlledFit linked = fit(logarithm, prior);
  const double lead = fit(identity, prior, linked.variances).misfit - linked.misfit;
  if (rival != Rival::kMoments || lead < -kLeadAgainstDemand || V_.cols() == 0) return lead;
  ControlFunction changing = *this;
  changing.add_products(side_by_side(explained_, Matrix(explained_.array().square() - 1)));
  const double against = changing.fit(identity, prior, linked.variances).misfit - linked.misfit;
  return against < -kClearLead ? against : lead;
}

IVBANDIT_INLINE Matrix ControlFunction::curves_of(const Matrix& V) {
  Matrix H(V.rows(), kCurves * V.cols());
  for (Index j = 0; j < V.cols(); ++j) {
    const auto v = V.col(j).array();
    H.col(kCurves * j) = kControlTuning.line_deviation * v;
    H.col(kCurves * j + 1) = kControlTuning.bend_deviation * v * (v / 2).tanh();
    for (Index k = 2; k < kCurves; ++k)
      H.col(kCurves * j + k) =
          kControlTuning.bend_deviation * (-(v - static_cast<double>(k - 4)).square() / 2).exp();
  }
  return H;
}

IVBANDIT_INLINE void ControlFunction::add_products(const Matrix& along) {
  const Index partners =
      std::min(along.cols(), kControlTuning.most_products / std::max<Index>(V_.cols(), 1));
  Matrix more(n_, V_.cols() * partners);
  for (Index k = 0; k < more.cols(); ++k)
    more.col(k) = V_.col(k / partners).cwiseProduct(along.col(k % partners));
  products_ = side_by_side(products_, more);
}

IVBANDIT_INLINE ControlFunction::State ControlFunction::start(const Response& response,
                                                              Model& prior) const {
  State state{response, Vector::Zero(nuisance(response) + rows_.F.cols()),
              Vector::Zero(first_stage_.levels.size())};
  if (!prior.sources.empty()) state.all.tail(rows_.F.cols()) = solve(prior, {}, execution_).mean;
  if (!response.power) return state;
  state.noise += (rows_.y.array() / response.mean(0) - 1).square().mean();
  state.noise += rows_.within.sum() / rows_.weights.sum() / std::pow(response.mean(0), 2);
  return state;
}

IVBANDIT_INLINE ControlFunction::Linearised ControlFunction::linearise(
    const State& state, const Vector& variances) const {
  constexpr double kLeastSlope = 1e-30;  // A saturated mean would have none.
  execution_.checkpoint();
  const Response& response = state.response;
  const Index h = H_.cols();
  const Index P = rows_.F.cols();
  const auto H = H_.topRows(n_);
  const Vector gamma = state.all.head(h);
  const Vector alpha = state.all.segment(h + products_.cols(), added(response));
  const double unit = response.mean(0);  // That of alpha.
  Linearised at{Matrix(n_, state.all.size() + 1),
                product(rows_.F, state.all.tail(P)),
                rows_.y - unit * product(H.leftCols(alpha.size()), alpha),
                variances,
                {},
                Vector(n_)};
  first_stage_.levels.add_effects(state.effects, at.scores);
  const Vector hidden =
      product(H, gamma) + product(products_, state.all.segment(h, products_.cols()));
  const HiddenAverage average(response, H_, first_stage_.weights, gamma);
  Vector inner(n_);  // The slope of the mean in the row's own score.
  at.variances.resize(n_);
  for (Index i = 0; i < n_; ++i) {
    const HiddenAverage::Inverse found = average(at.scores[i]);
    const double score = at.scores[i] = found.eta + hidden[i];
    inner[i] = std::max(response.slope(score), kLeastSlope * response.slope(0));
    at.slopes[i] = inner[i] * found.slope;
    at.residuals[i] -= response.mean(score);
    at.jacobian.row(i).head(h) = inner[i] * (H.row(i) - average.tilt(found).transpose());
    if (variances.size() == 0) at.variances[i] = state.noise * response.variance(score);
  }
  at.precisions = rows_.weights.cwiseQuotient(at.variances);
  at.hidden = inner.cwiseProduct(hidden).cwiseAbs2().dot(at.precisions) / rows_.weights.sum();

  // The slope of the mean in v. Where there are several, their errors add up.
  Vector in_v = Vector::Zero(n_);
  for (Index first = 0; first < h; first += kCurves) {
    const auto slopes = slopes_.middleCols(first, kCurves);
    Vector slope = inner.cwiseProduct(product(slopes, gamma.segment(first, kCurves)));
    if (alpha.size() > 0) slope += unit * product(slopes, alpha.segment(first, kCurves));
    in_v = first == 0 ? slope : Vector((in_v.cwiseAbs2() + slope.cwiseAbs2()).cwiseSqrt());
  }
  Index next = h;
  const auto append = [&](const Vector& factors, const MatrixIn& columns) {
    at.jacobian.middleCols(next, columns.cols()) = factors.asDiagonal() * columns;
    next += columns.cols();
  };
  append(inner, products_);
  append(Vector::Constant(n_, unit), H.leftCols(alpha.size()));
  append(in_v, Q_);
  append(at.slopes, rows_.F);
  return at;
}

IVBANDIT_INLINE bool ControlFunction::adopt_power(const Linearised& at, State& state) const {
  PowerChoice choice(state.response);
  for (Index i = 0; i < n_; ++i)
    choice.add(at.scores[i], rows_.weights[i], rows_.squares(i, at.residuals[i]));
  const double power = choice.best();
  state.noise *= choice.noise_factor(power);
  return std::exchange(state.response.power, power) != power;
}

IVBANDIT_INLINE ControlledFit ControlFunction::finish(const GaussNewton& last) const {
  const State& state = last.state();
  const GaussNewton::Step& step = last.step();
  const Response& response = state.response;
  ControlledFit result{response,
                       step.all.tail(rows_.F.cols()),
                       step.information,
                       step.effects,
                       {},
                       1,
                       last.variances(),
                       step.misfit};
  Vector scores = product(rows_.F, result.theta);
  first_stage_.levels.add_effects(step.effects, scores);
  Vector weights(n_);
  double squares = 0;
  for (Index i = 0; i < n_; ++i) {
    const double precision = rows_.weights[i] / response.variance(scores[i]);
    weights[i] = precision * std::pow(response.slope(scores[i]), 2);
    squares +=
        rows_.squares(i, rows_.y[i] - response.mean(scores[i])) / response.variance(scores[i]);
  }
  if (response.learns_noise())
    result.plain_noise = std::max(squares / rows_.weights.sum(), state.noise);
  weights /= result.plain_noise;
  result.precisions = first_stage_.levels.sums(weights);
  if (result.effects.size() == 0) return result;

  // The levels have absorbed the mean score, which is known well once their effects are.
  Vector mean(rows_.F.cols() + 1);
  mean << inner_products(rows_.F, weights) / weights.sum(), 0;
  mean.tail<1>()[0] = mean.head(rows_.F.cols()).dot(result.theta);
  add_outer(mean, mean, result.information, weights.sum());
  return result;
}

}  // namespace ivbandit::detail
