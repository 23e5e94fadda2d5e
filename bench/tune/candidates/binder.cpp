#include "tune/candidates/binder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "tune/candidates/argument_binding.hpp"
#include "tune/candidates/limits.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t most_tried_as_reference = 8;
constexpr double most_listed_for_reference = 10'000;

// Each buffer once, and twice where it is both read and written.
double default_bytes(const Launch& launch) {
  // A capture does not tell how much of its memory the kernel reads.
  if (!launch.capture.empty()) return 0;
  double bytes = 0;
  for (const Buffer& buffer : launch.buffers) {
    if (buffer.role == Buffer::Role::scratch) continue;
    bytes += static_cast<double>(buffer.bytes()) * (buffer.role == Buffer::Role::inout ? 2 : 1);
  }
  return bytes;
}

Record refusal_to_compile(const std::string& errors, Timer timer) {
  const bool is_limit = contains(errors, "uses too much shared data");
  return unmeasured(is_limit ? Outcome::skipped : Outcome::failed, timer,
                    "does not compile: " + split(errors, '\n').front());
}

}  // namespace

std::optional<BoundCandidate> Binder::bind(const Candidate& candidate) const {
  const Variant& variant = *candidate.variant;
  const Binary& binary = variant.compiled(candidate.configuration.key);
  BoundCandidate bound{candidate, &binary};
  if (!binary.error.empty()) {
    bound.decided = refusal_to_compile(binary.error, space_.job.timer);
    return bound;
  }
  return naming_variant(variant.name(), [&]() -> std::optional<BoundCandidate> {
    const CubinKernel& facts = binary.kernel.facts;
    const Device& gpu = space_.target.gpu;
    require_runs_on(binary.architecture, gpu.capability);
    const auto resident_blocks = [&](const Shape& block, std::int64_t shared_bytes) {
      bound.occupancy = occupancy_of({facts.registers, facts.shared_bytes, facts.barriers}, block,
                                     shared_bytes, gpu);
      return bound.occupancy.value_or(Occupancy{}).resident_blocks;
    };
    const KernelFacts known{facts.required_block, resident_blocks};
    const auto whole = variant.sweep.configure(candidate.configuration.chosen, &known);
    if (!whole) return std::nullopt;
    bound.configuration = *whole;
    bound.request = request_for(bound);
    // A reference that does not suit is a mistake in the input, and so is found now.
    if (binary.reference) std::ignore = launch_of_reference_kernel(bound);
    if (variant.is_entry()) return bound;
    if (const auto limit = exceeded_limit(bound.request.launch, facts, gpu))
      bound.decided = unmeasured(Outcome::skipped, space_.job.timer, *limit);
    return bound;
  });
}

Request Binder::request_for(const BoundCandidate& candidate) const {
  const Job& job = space_.job;
  const VariantOptions& options = candidate.variant->options;
  const Binary& binary = *candidate.binary;
  const Scope scope = candidate.configuration.scope();
  Request request{
      .launch = launch_for(*candidate.variant, binary, candidate.configuration),
      .tolerance = {job.relative_tolerance.value_or(-1), job.absolute_tolerance.value_or(-1)},
      .cache = scope.contains("cache") ? cache_state_named(scope.at("cache"))
                                       : replay_.cache_in_program.value_or(CacheState::warm),
      .spill_bytes = binary.spill_bytes,
      .counts_gaps = space_.has_entry() && job.timer == Timer::kernel};
  if (!job.expected.empty()) request.reference = expected_files(request.launch, scope);
  if (space_.captured) {
    const bool is_the_programs_own = candidate.variant == space_.programs_own.get();
    space_.captured->bind(binary, is_the_programs_own, replay_.replayed, request);
  }
  request.bytes_moved =
      options.bytes.empty()
          ? default_bytes(request.launch)
          : static_cast<double>(Expression{"--bytes", options.bytes}.integer(scope, 0));
  if (!options.flops.empty())
    request.flops = as_real(Expression{"--flops", options.flops}.number(scope));
  if (request.flops < 0) throw UsageError{"--flops must not be negative"};
  return request;
}

Launch Binder::launch_for(const Variant& variant, const Binary& binary,
                          const Configuration& configuration) const {
  const CubinKernel& facts = binary.kernel.facts;
  LaunchShape shape = configuration.shape;
  if (shape.cluster == Shape{}) shape.cluster = facts.required_cluster.value_or(Shape{});
  Launch launch{.code = binary.code,
                .symbol = binary.kernel.symbol,
                .is_entry = variant.is_entry(),
                .shape = shape,
                .grid_counts_clusters = facts.grid_counts_clusters,
                .cooperative = variant.options.cooperative,
                .writable = binary.writable_variables};
  if (space_.captured) return launch;
  const Scope scope = configuration.scope();
  bind_arguments(variant.arguments, binary.kernel, scope, files_, launch);
  bind_variables(variant.assignments, binary, scope, files_, launch);
  return launch;
}

Reference Binder::expected_files(const Launch& launch, const Scope& scope) const {
  const Job& job = space_.job;
  const auto outputs = launch.outputs();
  if (outputs.size() != job.expected.size()) {
    throw UsageError{fmt::format("--args has {}, so give --expect as often, in their order",
                                 counted(outputs.size(), "output"))};
  }
  Reference reference{.kind = Reference::Kind::files, .description = "the --expect files"};
  for (const Buffer& buffer : outputs) {
    const std::string& name = job.expected[reference.files.size()];
    const FillText source{.file = name, .from_config = job.from_config.contains(name)};
    const std::size_t count = buffer.role == Buffer::Role::sum ? 1 : buffer.count;
    reference.files.push_back(files_.fill_from(source, scope, comparable_scalar(buffer), count));
  }
  return reference;
}

BoundCandidate Binder::bind_reference(std::size_t problem) const {
  const Sweep sweep = space_.reference->sweep.narrowed(space_.problems[problem].values);
  std::vector<Configuration> configurations;
  if (count_combinations(sweep.dimensions()) <= most_listed_for_reference) {
    configurations = sweep.configurations();
  } else if (const auto example = sweep.any()) {
    configurations = {*example};
  }
  configurations.resize(std::min(configurations.size(), most_tried_as_reference));
  std::string cause = "--where leaves it no configuration";
  for (const Configuration& configuration : configurations) {
    const auto bound = bind({space_.reference.get(), problem, 0, configuration});
    if (!bound) continue;
    if (!bound->decided) return *bound;
    cause = bound->binary->error.empty() ? bound->decided->note : bound->binary->error;
  }
  throw UsageError{
      fmt::format("the reference {} cannot run: {}", shorten(space_.job.reference), cause)};
}

Launch Binder::reference_launch(const BoundCandidate& candidate) const {
  if (space_.reference) return bind_reference(candidate.problem).request.launch;
  return launch_of_reference_kernel(candidate);
}

Launch Binder::launch_of_reference_kernel(const BoundCandidate& candidate) const {
  const Job& job = space_.job;
  const Variant& variant = *candidate.variant;
  const Binary& binary = *candidate.binary;
  const Kernel reference = binary.reference.value_or(Kernel{});
  const auto same_value = [](const Parameter& a, const Parameter& b) {
    return a.bytes == b.bytes && a.pointer == b.pointer && a.type == b.type;
  };
  if (!std::ranges::equal(reference.parameters, binary.kernel.parameters, same_value)) {
    throw UsageError{fmt::format("--reference must take the same parameters: {} is not like {}",
                                 reference.signature(), binary.kernel.signature())};
  }
  Configuration configuration = candidate.configuration;
  configuration.shape.block = reference.facts.required_block.value_or(configuration.shape.block);
  if (!job.reference_block.empty()) {
    configuration.shape.block =
        Expression{"--reference-block", job.reference_block}.shape(configuration.scope());
  }
  if (!job.reference_grid.empty()) {
    configuration.shape.grid =
        Expression{"--reference-grid", job.reference_grid}.shape(configuration.scope());
  } else {
    configuration.shape.grid = variant.sweep.grid_for(configuration);
  }
  configuration.shape.shared_bytes =
      shared_bytes_of(variant.options).integer(configuration.scope(), 0);
  // Its buffers follow its own geometry, as partial sums must, unless its outputs would then be of
  // another size than the candidate's.
  Launch launch = candidate.request.launch;
  launch.shape.block = configuration.shape.block;
  launch.shape.grid = configuration.shape.grid;
  launch.shape.shared_bytes = configuration.shape.shared_bytes;
  try {
    Launch own = launch_for(variant, binary, configuration);
    if (output_layout(own) == output_layout(launch)) launch = std::move(own);
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the candidate's arguments serve.
  }
  launch.symbol = reference.symbol;
  // The same kernel may need its cluster; another one has its own or none.
  if (reference.symbol != binary.kernel.symbol)
    launch.shape.cluster = reference.facts.required_cluster.value_or(Shape{});
  launch.grid_counts_clusters = reference.facts.grid_counts_clusters;
  return launch;
}

std::optional<BoundCandidate> Binder::with_threads(const BoundCandidate& base,
                                                   std::int64_t threads) const {
  const Shape& block = base.configuration.shape.block;
  const Sweep& sweep = base.variant->sweep;
  if (!sweep.sweeps("block") || block[1] * block[2] != 1) return std::nullopt;
  AxisPoint chosen = base.configuration.chosen;
  std::ranges::find(chosen, "block", &AxisPoint::value_type::first)->second =
      std::to_string(threads);
  try {
    const auto configuration = sweep.configure(chosen);
    if (!configuration || configuration->key != base.configuration.key) return std::nullopt;
    auto bound = bind({base.variant, base.problem, base.number, *configuration});
    if (!bound || bound->decided ||
        output_layout(bound->request.launch) != output_layout(base.request.launch))
      return std::nullopt;
    bound->request.reference = base.request.reference;
    return bound;
  } catch (const UsageError&) {
    return std::nullopt;  // The expressions were never promised to hold for this block.
  }
}

}  // namespace launchbench::tune
