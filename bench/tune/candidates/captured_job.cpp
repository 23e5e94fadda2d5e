#include "tune/candidates/captured_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/compile/source_file.hpp"
#include "tune/job/axes.hpp"

namespace launchbench::tune {
namespace {

bool has_axis(const VariantOptions& options, const std::string& name) {
  return std::ranges::any_of(options.axes,
                             [&](const auto& entry) { return name_of_axis(entry) == name; });
}

bool gives(const VariantOptions& options, const std::string& name, const std::string& value) {
  return !value.empty() || has_axis(options, name);
}

bool changes_the_launch(const VariantOptions& options) {
  return gives(options, "block", options.block) || gives(options, "grid", options.grid) ||
         !options.shared.empty() || !options.cluster.empty();
}

// The captured one where the file has such a name; otherwise the file's only kernel.
std::string kernel_in(const VariantOptions& options, const Kernel& captured) {
  const SourceFile source{options.file};
  const auto words = words_in(captured.name.substr(0, captured.name.find('<')));
  if (words.empty() || !contains(source.contents, words.back())) return "";
  if (source.is_compiled())
    return contains(source.contents, captured.symbol) ? captured.symbol : "";
  return std::ranges::count(words_in(source.contents), words.back()) > 0 ? captured.name : "";
}

void require_no_other_data(const VariantOptions& options, const Job& job) {
  if ((options.arguments + job.reference).empty() && job.expected.empty() &&
      options.symbols.empty())
    return;
  throw UsageError{
      "a capture has the arguments, variables and right output; leave out --args, --set, --expect "
      "and --reference"};
}

void complete(VariantOptions& options, const CapturedLaunch& captured) {
  if (!options.entry.empty()) return;
  if (options.file.empty()) {
    options.file = captured.code();
    options.kernel = captured.kernel().symbol;
  }
  if (options.kernel.empty()) options.kernel = kernel_in(options, captured.kernel());

  const capture_format::Capture& stored = captured.stored();
  const bool gives_block = gives(options, "block", options.block);
  if (!gives(options, "grid", options.grid)) {
    if (gives_block)
      throw UsageError{
          "--block needs --grid, such as 'ceil(captured.threads/block.x)' or captured.grid.x"};
    options.grid = format_shape(captured.grid());
  }
  if (!gives_block)
    options.block =
        format_shape(captured.kernel().facts.required_block.value_or(stored.shape.block));
  if (options.shared.empty()) options.shared = std::to_string(stored.shape.shared_bytes);
  if (options.cluster.empty() && volume_of(stored.shape.cluster) > 1)
    options.cluster = format_shape(stored.shape.cluster);
  options.cooperative = options.cooperative || stored.cooperative;
}

// Only what is for the whole job carries over.
VariantOptions programs_own(const VariantOptions& common) {
  VariantOptions own{.name = captured_name};
  std::ranges::copy_if(common.axes, std::back_inserter(own.axes),
                       [](const auto& entry) { return name_of_axis(entry) == "cache"; });
  // These may use axes that only the user's variants have.
  const auto is_free = [&](const std::string& text) {
    return std::ranges::none_of(words_in(text),
                                [&](const auto& word) { return has_axis(common, word); });
  };
  if (is_free(common.bytes)) own.bytes = common.bytes;
  if (is_free(common.flops)) own.flops = common.flops;
  return own;
}

// It must differ from the program's own, and suit a case's name.
std::string name_for(const VariantOptions& options) {
  const std::string stem = fs::path{options.file}.stem();
  if (options.file.empty()) return "binary";
  return is_identifier(stem) && stem != captured_name ? stem : "yours";
}

}  // namespace

std::optional<CapturedLaunch> open_capture(const Job& job) {
  if (job.capture.empty()) return std::nullopt;
  if (!job.problem_axes.empty()) throw UsageError{"a capture is one problem; leave out --problem"};
  if (std::ranges::count(job.variants, captured_name, &VariantOptions::name) > 0)
    throw UsageError{fmt::format("the name '{}' is for the program's own launch", captured_name)};
  return CapturedLaunch{job.capture};
}

std::vector<VariantOptions> variants_around(const CapturedLaunch& captured, const Job& job) {
  const VariantOptions& common = job.common;
  std::vector<VariantOptions> variants = job.variants;
  const bool names_code = !(common.file + common.kernel + common.entry).empty();
  if (variants.empty() && common.file.empty() && names_code)
    throw UsageError{"--kernel and --entry need a file"};
  if (variants.empty() && (names_code || changes_the_launch(common)))
    variants.emplace_back(common).name = name_for(common);
  require_no_other_data(common, job);
  variants.insert(variants.begin(), programs_own(common));
  for (VariantOptions& variant : variants) {
    require_no_other_data(variant, job);
    complete(variant, captured);
  }
  return variants;
}

}  // namespace launchbench::tune
