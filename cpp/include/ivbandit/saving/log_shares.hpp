// What a worker has read of a log for a policy, as shares.hpp sends it.
#pragma once

#include <string>
#include <string_view>

#include "ivbandit/evidence/log_share.hpp"

namespace ivbandit::detail {

std::string sent_log_share(const LogShare& share);
LogShare received_log_share(std::string_view bytes);

}  // namespace ivbandit::detail
