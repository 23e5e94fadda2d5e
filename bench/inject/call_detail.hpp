// Reads a driver call's arguments and surroundings, from inside CUPTI's callback.
#pragma once

#include <cupti.h>

#include <string_view>

#include "record/probe.hpp"

namespace launchbench::inject {

/// Empty for a call that launches nothing.
struct Launched {
  const void* code{nullptr};  ///< A kernel or a graph.
  std::uint64_t shape{0};     ///< Of a kernel: a digest of its grid and block.
};

/// `other` for the calls that are not watched.
record::CallKind kind_of_call(std::string_view name);
Launched launched_by(record::CallKind kind, CUpti_CallbackId id, const void* arguments);
/// Of a copy to the device, or else 0.
std::uint64_t destination_of(std::string_view name, const void* arguments);
record::CallDetail detail_of(record::CallKind kind, CUpti_CallbackId id,
                             const CUpti_CallbackData& call);
/// Of the calling thread's context.
record::Gpu current_gpu();

}  // namespace launchbench::inject
