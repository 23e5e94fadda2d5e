// Requests and their answers as text, for the way to a worker and back.
#pragma once

#include "core/json.hpp"
#include "tune/job/answers.hpp"

namespace launchbench {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Roofs, memory_gb_s, l2_gb_s, same_size_gb_s, float_gflop_s,
                                   double_gflop_s, tensor_gflop_s)
}

namespace launchbench::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fill, kind, low, high, file, is_default, offset, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Buffer, label, role, scalar, count, fill, parameter, offset,
                                   spare, slot, address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, code, symbol, is_entry, shape, grid_counts_clusters,
                                   cooperative, parameters, buffers, variables, writable, capture,
                                   attributes, carveout_percent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reference, kind, launch, files, uses_wide_data, description)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, task, launch, reference, tolerance, cache, bytes_moved,
                                   flops, spill_bytes, counts_gaps, best_ns, scratch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Replayed, problem, is_exact, buffers, expected_files,
                                   weak_outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Examination, repeatable, blank, weak, fingerprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelOfAnEntry, name, registers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Agreement, matches, own_share_undone, reference_share_undone)

template <class Message>
std::string encode(const Message& message) {
  return dump(message);
}

template <class Message>
Message decode(const std::string& text) {
  return Json::parse(text).get<Message>();
}

}  // namespace launchbench::tune
