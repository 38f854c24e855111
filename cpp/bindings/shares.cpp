#include "convert.hpp"
#include "ivbandit/estimators/dual_iv_growth.hpp"
#include "ivbandit/policies/backstage.hpp"
#include "ivbandit/saving/log_shares.hpp"

namespace ivbandit::bindings {

void bind_shares(py::module_& module) {
  using detail::Backstage, detail::LogShare;
  bind_class<LogShare>(module, "LogShare")
      .def(py::init<>())
      .def(
          py::pickle([](const LogShare& share) { return py::bytes(detail::sent_log_share(share)); },
                     [](const py::bytes& bytes) {
                       return detail::received_log_share(std::string_view(bytes));
                     }))
      .def("suits_pilot", [](const LogShare& share) { return share.suits_pilot; })
      .def("merge", &LogShare::merge)
      .def("trace",
           [](LogShare& share, py::handle rewards) {
             for (const double reward : span(rewards)) share.trace.add(reward);
           })
      .def("read",
           [](LogShare& share, const Policy& pilot, py::handle contexts, py::handle actions,
              py::handle rewards, py::handle instruments, Index threads) {
             const Log log{table(contexts), table(actions), span(rewards), table(instruments)};
             released(threads, [&](const Execution& run) {
               share.merge(Backstage::share_of(pilot, log, run));
             });
           })
      .def("add_to", [](const LogShare& share, Policy& pilot, Index threads) {
        released(threads, [&](const Execution& run) { Backstage::add_share(pilot, share, run); });
      });
  module.def("add_growth", [](DualIV& model, const DualIV& grown, const DualIV& pilot) {
    released(1, [&](const Execution& run) { detail::DualIVGrowth::add(model, grown, pilot, run); });
  });
}

}  // namespace ivbandit::bindings
