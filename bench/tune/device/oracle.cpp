#include "tune/device/oracle.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "tune/device/tolerance.hpp"

namespace launchbench::tune {
namespace {

constexpr std::uint64_t nudges = 6;

// A share stands only if every output that differs does so in the same way.
std::optional<double> widest(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::max(a, b) : std::nullopt;
}

bool reads_data(const Launch& launch) {
  const auto is_read = [](const Buffer& buffer) {
    return buffer.role == Buffer::Role::in || buffer.role == Buffer::Role::inout;
  };
  return std::ranges::any_of(launch.buffers, is_read);
}

}  // namespace

Oracle::Oracle(Reference reference, Tolerance tolerance, const Launch& outputs_like,
               BufferPool& pool, GpuContext& gpu)
    : reference_{std::move(reference)}, tolerance_{tolerance} {
  for (std::size_t i = 0; i < outputs_like.buffers.size(); ++i) {
    if (outputs_like.buffers[i].is_output()) output_places_.push_back(i);
  }
  if (reference_.has_launch())
    launch_ = std::make_unique<ReadyLaunch>(reference_.launch, pool, gpu);
  for (std::size_t i = 0; i < reference_.files.size(); ++i) {
    const Buffer& buffer = outputs_like.buffers[output_places_.at(i)];
    const Buffer in_file{.scalar = comparable_scalar(buffer),
                         .count = buffer.role == Buffer::Role::sum ? 1 : buffer.count,
                         .fill = {.kind = Fill::Kind::file, .file = reference_.files[i]}};
    const InitialValues values{in_file, 0};
    answers_for(false).outputs.emplace_back(buffer, values.pattern(),
                                            ExpectedOutput::Rules{tolerance});
  }
}

bool Oracle::serves(const Job& job) const {
  return job.reference.launch == reference_.launch && job.reference.files == reference_.files &&
         job.tolerance == tolerance_;
}

DataSet Oracle::data_set(bool wide) const {
  return {.wide = wide, .like = launch_ ? &launch_->description().buffers : nullptr};
}

void Oracle::learn(bool wide) {
  if (!launch_ || !answers_for(wide).outputs.empty()) return;
  launch_->run_afresh(data_set(wide));
  const ExpectedOutput::Rules rules{tolerance_, wide, reference_.launch.has_varied_input()};
  std::vector<ExpectedOutput> outputs;
  for (const std::size_t place : output_places_) {
    const Buffer& buffer = reference_.launch.buffers[place];
    const Comparable comparable{buffer, launch_->buffers()[place].contents(), buffer.count};
    outputs.emplace_back(buffer, comparable.values(), rules);
  }
  answers_for(wide).outputs = std::move(outputs);
}

// Returns whether there was anything to learn.
bool Oracle::learn_response(bool wide) {
  Answers& answers = answers_for(wide);
  if (!reference_.launch.has_varied_input() || std::exchange(answers.knows_response, true))
    return false;
  DataSet data = data_set(wide);
  data.nudge = nudge_for(reference_.launch, tolerance_);
  for (data.draw = 1; data.draw <= nudges; ++data.draw) {
    launch_->run_afresh(data);
    for (std::size_t i = 0; i < output_places_.size(); ++i) {
      answers.outputs[i].note_response(launch_->buffers()[output_places_[i]]);
    }
  }
  return true;
}

std::optional<Mismatch> Oracle::mismatch(const ReadyLaunch& launch, bool wide) {
  std::optional<Mismatch> first;
  const auto& outputs = answers_for(wide).outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto found = outputs[i].mismatch(launch.buffers()[output_places_[i]]);
    if (!found) continue;
    if (!first || (found->unwritten && !first->unwritten)) {
      first = found;
    } else {
      first->own_share_undone = widest(first->own_share_undone, found->own_share_undone);
      first->expected_share_undone =
          widest(first->expected_share_undone, found->expected_share_undone);
    }
  }
  return first;
}

std::optional<Mismatch> Oracle::judge(ReadyLaunch& launch, bool wide,
                                      const std::function<void()>& run_again) {
  auto found = mismatch(launch, wide);
  if (!found || found->unwritten || !learn_response(wide)) return found;
  run_again();
  return mismatch(launch, wide);
}

Examination Oracle::examine(bool wide) {
  learn(wide);
  learn_response(wide);
  launch_->run_afresh(data_set(wide));
  Examination examination{.blank = true};
  std::vector<std::string> fingerprints;
  for (std::size_t i = 0; i < output_places_.size(); ++i) {
    const ExpectedOutput& output = answers_for(wide).outputs[i];
    const std::size_t place = output_places_[i];
    const bool blank = output.accepts_zeros();
    const bool unchanged = reference_.launch.buffers[place].is_in_place() &&
                           output.accepts(launch_->buffers()[place].initial());
    // A kernel that reads nothing may well be meant to write one value.
    const bool uniform = reads_data(reference_.launch) && output.is_uniform();
    examination.blank = examination.blank && blank;
    examination.weak.push_back(blank || unchanged || uniform);
    fingerprints.push_back(output.fingerprint());
  }
  examination.fingerprint = join(fingerprints, " ");
  return examination;
}

}  // namespace launchbench::tune
