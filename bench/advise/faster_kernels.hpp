// Changes that shorten the GPU's own work. Each gives nothing where it does not apply.
#pragma once

#include "advise/changes.hpp"
#include "advise/framework.hpp"

namespace launchbench::advise {

/// Whether its advice needs the rates of matrix products.
bool has_wide_products(const timeline::Timeline& timeline);

std::optional<Change> use_tf32(const Baseline& baseline, Framework framework);
std::optional<Change> use_half_precision(const Baseline& baseline, Framework framework);
std::optional<Change> fuse_chains(const Baseline& baseline, Framework framework);

}  // namespace launchbench::advise
