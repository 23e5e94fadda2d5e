// Finds the allocations that a launch can reach.
#pragma once

#include <set>

#include "inject/capture/format.hpp"

namespace launchbench::inject {

/// Follows each aligned eight bytes that are an address on the device, from the parameters and
/// variables on through the allocations found. Throws std::runtime_error, with a way round, for
/// what cannot be captured. `textures` are the handles of the program's texture and surface
/// objects. `most_bytes` sets how much is taken of a pool that is mapped in pieces.
void add_allocations(capture_format::Capture& capture, const std::set<std::uint64_t>& textures,
                     std::uint64_t most_bytes);

bool is_a_device_address(std::uint64_t word);

/// Throws std::runtime_error.
void copy_from_device(std::string& bytes, std::uint64_t address, std::size_t count);

}  // namespace launchbench::inject
