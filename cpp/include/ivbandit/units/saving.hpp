// The bodies of `saving`.
#pragma once

#include "ivbandit/saving/archive-inl.hpp"
#include "ivbandit/saving/container-inl.hpp"
#include "ivbandit/saving/document-inl.hpp"
#include "ivbandit/saving/log_shares-inl.hpp"
#include "ivbandit/saving/saving-inl.hpp"
#include "ivbandit/saving/value-inl.hpp"
