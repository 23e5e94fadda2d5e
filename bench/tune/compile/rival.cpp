#include "tune/compile/rival.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/case.hpp"
#include "core/text.hpp"
#include "tune/compile/binding.hpp"
#include "tune/compile/captured_launch.hpp"
#include "tune/compile/limits.hpp"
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

Rival::Rival(Options options, CompileServices& services)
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

void Rival::read_arguments() {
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

void Rival::start() {
  naming(name(), [&] {
    const Device& gpu = services_.target.gpu;
    const auto require_known = [&](const char* fact, bool is_known) {
      if (!is_known && uses(fact) && !sweep_.sweeps(fact))
        throw UsageError{fmt::format("{} is not known for sm_{}", fact, gpu.capability)};
    };
    require_known(sm_count_name, gpu.sm_count > 0);
    require_known(resident_blocks_name, occupancy_of({}, {1, 1, 1}, 0, gpu).has_value());
    sweep_.set_sm_count(gpu.sm_count);
    make_variants(arguments_);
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
    make_variants(one_for_each_parameter(arguments_, compiled(example->key).kernel));
  });
}

void Rival::make_variants(const std::vector<Argument>& arguments) {
  Questions questions{.is_entry = is_entry()};
  for (const Assignment& assignment : assignments_) questions.variables.push_back(assignment.name);
  // At first an entry's structs are left out: asking for them at the wrong place would not compile.
  for (std::size_t i = 0; i < arguments.size() && (!is_entry() || variants_); ++i) {
    if (arguments[i].braced) questions.braced[i] = arguments[i];
  }
  const CompilerSettings settings{
      .architecture = services_.target.architecture,
      .source_folder = source_.path.parent_path(),
      .include_folders = {options_.includes.begin(), options_.includes.end()},
      .libraries = options_.links,
      .limit = services_.limit};
  variants_ = std::make_shared<Variants>(source_, questions, settings, services_);
}

void Rival::take_block_from_kernel() {
  Sweep following{options_, true};
  following.set_sm_count(services_.target.gpu.sm_count);
  const auto example = following.any();
  if (example && compiled(example->key).kernel.facts.required_block) sweep_ = std::move(following);
}

void Rival::request(const std::vector<VariantKey>& keys) {
  naming(name(), [&] { variants_->request(keys); });
}

const Variant& Rival::compiled(const VariantKey& key) {
  return naming(name(), [&]() -> const Variant& { return variants_->get(key); });
}

void Rival::bind(Candidate& candidate) {
  candidate.variant = &compiled(candidate.configuration.key);
  if (candidate.variant->error.empty()) {
    naming(name(), [&] { complete(candidate); });
  } else {
    candidate.decided = refusal_to_compile(candidate.variant->error, timer_named(options_.timer));
  }
}

void Rival::complete(Candidate& candidate) {
  const Variant& variant = *candidate.variant;
  const CubinKernel& facts = variant.kernel.facts;
  const Device& gpu = services_.target.gpu;
  require_runs_on(variant.architecture, gpu.capability);
  const KernelFacts known{facts.required_block, [&](const Shape& block, std::int64_t shared_bytes) {
                            candidate.occupancy = occupancy_of(facts, block, shared_bytes, gpu);
                            return candidate.occupancy.value_or(Occupancy{}).resident_blocks;
                          }};
  const auto whole = sweep_.configure(candidate.configuration.chosen, &known);
  candidate.is_withdrawn = !whole;
  if (!whole) return;
  candidate.configuration = *whole;

  const Scope scope = whole->scope();
  const auto cache = scope.find("cache");
  Job& job = candidate.job;
  job = {.launch = launch_for(variant, *whole),
         .tolerance = {options_.relative_tolerance.value_or(-1),
                       options_.absolute_tolerance.value_or(-1)},
         .cache = cache != scope.end() ? cache_state_named(cache->second) : CacheState::warm,
         .spill_bytes = variant.spill_bytes};
  bind_expected(scope, job);
  if (options_.captured) bind_captured(candidate);
  job.bytes_moved =
      options_.bytes.empty()
          ? default_bytes(job.launch)
          : static_cast<double>(Expression{"--bytes", options_.bytes}.integer(scope, 0));
  if (!options_.flops.empty())
    job.flops = as_real(Expression{"--flops", options_.flops}.number(scope));
  if (job.flops < 0) throw UsageError{"--flops must not be negative"};
  if (variant.reference) reference_launch(candidate);
  if (const auto limit = is_entry() ? std::nullopt : exceeded_limit(job.launch, facts, gpu))
    candidate.decided = unmeasured(Outcome::skipped, timer_named(options_.timer), *limit);
}

Launch Rival::launch_for(const Variant& variant, const Configuration& configuration) {
  const CubinKernel& facts = variant.kernel.facts;
  Launch launch{.code = variant.code,
                .symbol = variant.kernel.symbol,
                .is_entry = is_entry(),
                .grid = configuration.grid,
                .block = configuration.block,
                .cluster = configuration.cluster == Shape{}
                               ? facts.required_cluster.value_or(Shape{})
                               : configuration.cluster,
                .grid_counts_clusters = facts.grid_counts_clusters,
                .cooperative = options_.cooperative,
                .shared_bytes = configuration.shared_bytes,
                .writable = variant.writable_variables};
  if (options_.captured) return launch;
  const Scope scope = configuration.scope();
  bind_arguments(arguments_, variant.kernel, scope, services_.files, launch);
  bind_variables(assignments_, variant, scope, services_.files, launch);
  return launch;
}

bool Rival::is_the_programs_own() const {
  return options_.captured && name() == captured_name;
}

void Rival::bind_captured(Candidate& candidate) const {
  options_.captured->bind(*candidate.variant, is_the_programs_own(), candidate.job);
  const std::optional<Replayed>& replayed = options_.captured->replayed;
  if (options_.captured->may_miss_outputs) candidate.power_of_check = Candidate::Power::partial;
  if (!replayed || replayed->weak_outputs == 0) return;
  const bool are_all_weak = replayed->weak_outputs == replayed->expected_files.size();
  candidate.power_of_check = are_all_weak ? Candidate::Power::none : Candidate::Power::partial;
}

void Rival::bind_expected(const Scope& scope, Job& job) {
  if (options_.expected.empty()) return;
  const auto outputs = job.launch.outputs();
  if (outputs.size() != options_.expected.size()) {
    throw UsageError{fmt::format("--args has {}, so give --expect as often, in their order",
                                 counted(outputs.size(), "output"))};
  }
  for (const Buffer& buffer : outputs) {
    const std::string& name = options_.expected[job.reference.files.size()];
    job.reference.files.push_back(services_.files.fill_from(
        {.file = name, .from_config = options_.from_config.contains(name)}, scope,
        comparable_scalar(buffer), buffer.role == Buffer::Role::sum ? 1 : buffer.count));
  }
  job.reference.kind = Reference::Kind::files;
  job.reference.description = "the --expect files";
}

Launch Rival::reference_launch(const Candidate& candidate) {
  const Variant& variant = *candidate.variant;
  const Kernel reference = variant.reference.value_or(Kernel{});
  const auto same_value = [](const Parameter& a, const Parameter& b) {
    return a.bytes == b.bytes && a.pointer == b.pointer && a.type == b.type;
  };
  if (!std::ranges::equal(reference.parameters, variant.kernel.parameters, same_value)) {
    throw UsageError{fmt::format("--reference must take the same parameters: {} is not like {}",
                                 reference.signature(), variant.kernel.signature())};
  }
  Configuration configuration = candidate.configuration;
  configuration.block = reference.facts.required_block.value_or(configuration.block);
  if (!options_.reference_block.empty()) {
    configuration.block =
        Expression{"--reference-block", options_.reference_block}.shape(configuration.scope());
  }
  if (!options_.reference_grid.empty()) {
    configuration.grid =
        Expression{"--reference-grid", options_.reference_grid}.shape(configuration.scope());
  } else {
    configuration.grid = sweep_.grid_for(configuration);
  }
  configuration.shared_bytes =
      Expression{"--shared", options_.shared}.integer(configuration.scope(), 0);
  // Its buffers follow its own geometry, as partial sums must, unless its outputs would then be of
  // another size than the candidate's.
  Launch launch = candidate.job.launch;
  launch.block = configuration.block;
  launch.grid = configuration.grid;
  launch.shared_bytes = configuration.shared_bytes;
  try {
    Launch own = launch_for(variant, configuration);
    if (output_layout(own) == output_layout(launch)) launch = std::move(own);
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the candidate's arguments serve.
  }
  launch.symbol = reference.symbol;
  // The same kernel may need its cluster; another one has its own or none.
  if (reference.symbol != variant.kernel.symbol)
    launch.cluster = reference.facts.required_cluster.value_or(Shape{});
  launch.grid_counts_clusters = reference.facts.grid_counts_clusters;
  return launch;
}

}  // namespace launchbench::tune
