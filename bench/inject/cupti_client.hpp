// Becoming CUPTI's one client.
#pragma once

#include <cupti.h>

#include <map>
#include <string>
#include <vector>

#include "inject/library.hpp"

#define LB_CUPTI(...) LB_CALL(::launchbench::inject::cupti(), __VA_ARGS__)

namespace launchbench::inject {

/// Opens the first of `paths` that it can. Throws std::runtime_error when CUPTI is missing or in
/// use.
CUpti_SubscriberHandle subscribe(const std::vector<std::string>& paths,
                                 CUpti_CallbackFunc callback);
/// Null before that.
void* cupti();
void check(CUptiResult status, const std::string& what);
/// The name of each of the driver's calls.
std::map<CUpti_CallbackId, const char*> driver_calls();

}  // namespace launchbench::inject
