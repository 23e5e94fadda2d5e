#include "tune/candidates/variant.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/case.hpp"
#include "core/text.hpp"
#include "tune/candidates/binding.hpp"
#include "tune/candidates/captured_launch.hpp"
#include "tune/candidates/limits.hpp"
#include "tune/compile/torch_headers.hpp"
#include "tune/job/axes.hpp"

namespace launchbench::tune {
namespace {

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

CacheState cache_state_in(const Scope& scope, const CapturedLaunch* captured) {
  if (scope.contains("cache")) return cache_state_named(scope.at("cache"));
  if (captured == nullptr) return CacheState::warm;
  return captured->cache_in_program.value_or(CacheState::warm);
}

Record refusal_to_compile(const std::string& errors, Timer timer) {
  const bool is_limit = contains(errors, "uses too much shared data");
  return unmeasured(is_limit ? Outcome::skipped : Outcome::failed, timer,
                    "does not compile: " + split(errors, '\n').front());
}

void require_consistent(const Options& options, const SourceFile& source) {
  for (const auto& folder : options.includes) {
    if (!fs::is_directory(folder)) throw UsageError{fmt::format("-I {} is not a folder", folder)};
  }
  require_library_names(options.links);
  if (options.entry.empty()) return;
  if (!options.kernel.empty()) throw UsageError{"give --kernel or --entry, not both"};
  if (source.is_compiled()) throw UsageError{"--entry needs a source file"};
  if (!(options.grid + options.cluster).empty() || options.shared != "0" || options.cooperative) {
    throw UsageError{
        "an entry launches its own work, so --grid, --shared, --cluster and --cooperative do not "
        "apply"};
  }
}

}  // namespace

Timer timer_named(const std::string& name) {
  if (const auto timer = parse_timer(name)) return *timer;
  throw UsageError{
      fmt::format("--timer takes kernel, event, graph, enqueue or host, not '{}'", shorten(name))};
}

Variant::Variant(Options options, CompileServices& services)
    : options_{std::move(options)}, services_{services}, source_{options_.file}, sweep_{options_} {
  require_consistent(options_, source_);
  read_arguments();
  const Scope& scope = sweep_.example_scope();
  argument_names_ = sweep_.with_sources(names_in(arguments_, assignments_, scope));
  used_names_ = sweep_.with_sources(sweep_.names_used());
  used_names_.insert(argument_names_.begin(), argument_names_.end());
  for (const Expression& amount :
       {Expression{"--bytes", options_.bytes}, Expression{"--flops", options_.flops}}) {
    if (!amount.text.empty()) used_names_.merge(sweep_.with_sources(amount.names(scope)));
  }
}

void Variant::read_arguments() {
  for (const auto& text : options_.symbols) {
    assignments_.emplace_back(parse_assignment(text)).fill.from_config =
        options_.from_config.contains(text);
  }
  arguments_ = parse_arguments(options_.arguments);
  for (Argument& argument : arguments_) {
    // These may mark the places of what an entry is supplied with.
    const bool is_placeholder = argument.text == "stream" || argument.text == "handle";
    if (is_entry() && is_placeholder && !sweep_.example_scope().contains(argument.text))
      argument.items.front().expression.text = "0";
    for (Item& item : argument.items)
      item.fill.from_config = options_.from_config.contains(options_.arguments);
  }
}

void Variant::start() {
  naming(name(), [&] {
    const Device& gpu = services_.target.gpu;
    const auto require_known = [&](const char* fact, bool is_known) {
      if (!is_known && uses(fact) && !sweep_.sweeps(fact))
        throw UsageError{fmt::format("{} is not known for sm_{}", fact, gpu.capability)};
    };
    require_known(sm_count_name, gpu.sm_count > 0);
    require_known(resident_blocks_name, occupancy_of({}, {1, 1, 1}, 0, gpu).has_value());
    sweep_.set_sm_count(gpu.sm_count);
    make_binaries(arguments_);
    if (sweep_.leaves_block_open()) take_block_from_kernel();
    if (const auto first = options_.captured ? sweep_.any() : std::nullopt) {
      if (compiled(first->key).error.empty())
        options_.captured->take_types(compiled(first->key).kernel);
    }
    // A struct's place among an entry's parameters is known only once those are.
    const auto example = is_entry() && std::ranges::any_of(arguments_, &Argument::braced)
                             ? sweep_.any()
                             : std::nullopt;
    if (!example || !compiled(example->key).error.empty()) return;
    make_binaries(one_for_each_parameter(arguments_, compiled(example->key).kernel));
  });
}

void Variant::make_binaries(const std::vector<Argument>& arguments) {
  Questions questions{.is_entry = is_entry()};
  for (const Assignment& assignment : assignments_) questions.variables.push_back(assignment.name);
  // At first an entry's structs are left out: asking for them at the wrong place would not compile.
  for (std::size_t i = 0; i < arguments.size() && (!is_entry() || binaries_); ++i) {
    if (arguments[i].braced) questions.braced[i] = arguments[i];
  }
  std::vector<fs::path> includes{options_.includes.begin(), options_.includes.end()};
  std::ranges::copy(torch_folders_for(source_, includes, services_.scratch.path()),
                    std::back_inserter(includes));
  const CompilerSettings settings{.architecture = services_.target.architecture,
                                  .source_folder = source_.path.parent_path(),
                                  .include_folders = includes,
                                  .libraries = options_.links,
                                  .limit = services_.limit};
  binaries_ = std::make_shared<Binaries>(source_, questions, settings, services_);
}

void Variant::take_block_from_kernel() {
  Sweep following{options_, true};
  following.set_sm_count(services_.target.gpu.sm_count);
  const auto example = following.any();
  if (example && compiled(example->key).kernel.facts.required_block) sweep_ = std::move(following);
}

void Variant::start_compiling(const std::vector<BinaryKey>& keys) {
  naming(name(), [&] { binaries_->start_compiling(keys); });
}

const Binary& Variant::compiled(const BinaryKey& key) {
  return naming(name(), [&]() -> const Binary& { return binaries_->get(key); });
}

void Variant::bind(Candidate& candidate) {
  candidate.binary = &compiled(candidate.configuration.key);
  if (candidate.binary->error.empty()) {
    naming(name(), [&] { complete(candidate); });
  } else {
    candidate.decided = refusal_to_compile(candidate.binary->error, timer_named(options_.timer));
  }
}

void Variant::complete(Candidate& candidate) {
  const Binary& binary = *candidate.binary;
  const CubinKernel& facts = binary.kernel.facts;
  const Device& gpu = services_.target.gpu;
  require_runs_on(binary.architecture, gpu.capability);
  const KernelFacts known{facts.required_block, [&](const Shape& block, std::int64_t shared_bytes) {
                            candidate.occupancy = occupancy_of(facts, block, shared_bytes, gpu);
                            return candidate.occupancy.value_or(Occupancy{}).resident_blocks;
                          }};
  const auto whole = sweep_.configure(candidate.configuration.chosen, &known);
  candidate.is_withdrawn = !whole;
  if (!whole) return;
  candidate.configuration = *whole;

  const Scope scope = whole->scope();
  Request& request = candidate.request;
  request = {.launch = launch_for(binary, *whole),
             .tolerance = {options_.relative_tolerance.value_or(-1),
                           options_.absolute_tolerance.value_or(-1)},
             .cache = cache_state_in(scope, options_.captured.get()),
             .spill_bytes = binary.spill_bytes};
  bind_expected(scope, request);
  if (options_.captured) bind_captured(candidate);
  request.bytes_moved =
      options_.bytes.empty()
          ? default_bytes(request.launch)
          : static_cast<double>(Expression{"--bytes", options_.bytes}.integer(scope, 0));
  if (!options_.flops.empty())
    request.flops = as_real(Expression{"--flops", options_.flops}.number(scope));
  if (request.flops < 0) throw UsageError{"--flops must not be negative"};
  if (binary.reference) reference_launch(candidate);
  if (const auto limit = is_entry() ? std::nullopt : exceeded_limit(request.launch, facts, gpu))
    candidate.decided = unmeasured(Outcome::skipped, timer_named(options_.timer), *limit);
}

Launch Variant::launch_for(const Binary& binary, const Configuration& configuration) {
  const CubinKernel& facts = binary.kernel.facts;
  LaunchShape shape = configuration.shape;
  if (shape.cluster == Shape{}) shape.cluster = facts.required_cluster.value_or(Shape{});
  Launch launch{.code = binary.code,
                .symbol = binary.kernel.symbol,
                .is_entry = is_entry(),
                .shape = shape,
                .grid_counts_clusters = facts.grid_counts_clusters,
                .cooperative = options_.cooperative,
                .writable = binary.writable_variables};
  if (options_.captured) return launch;
  const Scope scope = configuration.scope();
  bind_arguments(arguments_, binary.kernel, scope, services_.files, launch);
  bind_variables(assignments_, binary, scope, services_.files, launch);
  return launch;
}

bool Variant::is_the_programs_own() const {
  return options_.captured && name() == captured_name;
}

void Variant::bind_captured(Candidate& candidate) const {
  options_.captured->bind(*candidate.binary, is_the_programs_own(), candidate.request);
  const std::optional<Replayed>& replayed = options_.captured->replayed;
  if (options_.captured->may_miss_outputs) candidate.power_of_check = Candidate::Power::partial;
  if (!options_.captured->changed_variables().empty()) {
    candidate.power_of_check = Candidate::Power::none;
    return;
  }
  if (!replayed || replayed->weak_outputs == 0) return;
  const bool are_all_weak = replayed->weak_outputs == replayed->expected_files.size();
  candidate.power_of_check = are_all_weak ? Candidate::Power::none : Candidate::Power::partial;
}

void Variant::bind_expected(const Scope& scope, Request& request) {
  if (options_.expected.empty()) return;
  const auto outputs = request.launch.outputs();
  if (outputs.size() != options_.expected.size()) {
    throw UsageError{fmt::format("--args has {}, so give --expect as often, in their order",
                                 counted(outputs.size(), "output"))};
  }
  for (const Buffer& buffer : outputs) {
    const std::string& name = options_.expected[request.reference.files.size()];
    request.reference.files.push_back(services_.files.fill_from(
        {.file = name, .from_config = options_.from_config.contains(name)}, scope,
        comparable_scalar(buffer), buffer.role == Buffer::Role::sum ? 1 : buffer.count));
  }
  request.reference.kind = Reference::Kind::files;
  request.reference.description = "the --expect files";
}

Launch Variant::reference_launch(const Candidate& candidate) {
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
  if (!options_.reference_block.empty()) {
    configuration.shape.block =
        Expression{"--reference-block", options_.reference_block}.shape(configuration.scope());
  }
  if (!options_.reference_grid.empty()) {
    configuration.shape.grid =
        Expression{"--reference-grid", options_.reference_grid}.shape(configuration.scope());
  } else {
    configuration.shape.grid = sweep_.grid_for(configuration);
  }
  configuration.shape.shared_bytes =
      Expression{"--shared", options_.shared}.integer(configuration.scope(), 0);
  // Its buffers follow its own geometry, as partial sums must, unless its outputs would then be of
  // another size than the candidate's.
  Launch launch = candidate.request.launch;
  launch.shape.block = configuration.shape.block;
  launch.shape.grid = configuration.shape.grid;
  launch.shape.shared_bytes = configuration.shape.shared_bytes;
  try {
    Launch own = launch_for(binary, configuration);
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

}  // namespace launchbench::tune
