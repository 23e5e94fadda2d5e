// The findings in words. The console, advice.json and the page all use these.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

std::string headline(const Findings& findings);
/// Such as "launch-bound"; empty when that cannot be told.
std::string bound_name(Bound bound);
std::string idle_cause_name(IdleCause cause);
std::string idle_cause_tag(IdleCause cause);
/// What the GPU idles behind, where only the call in or after that time is known.
std::string name_of_idling(IdleCause cause, const Operation& call);
/// A kernel's name, or such as "copy to_host".
std::string name_of_work(const Operation& operation);
/// Such as "forward (model.py:12)".
std::string site_in_words(const timeline::Frame& frame);
inline constexpr std::string_view loader_name = "the data loader";
/// The step's spread, drift and slow steps. Empty if there is nothing to say.
std::string about_the_steps(const steps::LoopFigures& loop);

std::string part_tag(steps::PartKind kind);
/// What a part of the account holds. Each loop in it has a line of its own after the first.
std::vector<std::string> part_lines(const steps::Part& part);

std::vector<std::string> remarks_on(const Findings& findings);
/// What is said in place of advice. Empty if there is advice, or no work to give any on.
std::string nothing_to_gain(const Findings& findings);

/// In full, and cut down for a table.
std::string kernel_name(const KernelUse& use);
std::string short_kernel_name(const KernelUse& use);
/// A graph has none, and some traces lack their kernels'.
bool has_a_shape(const KernelUse& use);
/// How it leaves the GPU or a warp empty, if it does.
std::string kernel_flag(const KernelUse& use, const timeline::Gpu& gpu);
/// The most that its resources allow.
std::optional<double> occupancy_percent(const KernelUse& use, const timeline::Gpu& gpu);

std::string percent(double share);
/// A count for a mean step, which need not be whole.
std::string format_count(double count);

}  // namespace launchbench::advise
