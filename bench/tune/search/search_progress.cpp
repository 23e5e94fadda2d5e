#include "tune/search/search_progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "core/text.hpp"

namespace launchbench::tune {
namespace {

constexpr double settling_s = 10;
constexpr double long_s = 60;
// Fewer than this are not worth a search, however slow each is.
constexpr std::size_t least_for_a_search = 200;

}  // namespace

void SearchProgress::begin(std::size_t total) {
  total_ = total;
}

void SearchProgress::note_tried(double best_ns) {
  ++tried_;
  best_ns_ = best_ns;
}

// Until something has been tried, the compiler gives the rate.
double SearchProgress::seconds_left() const {
  const CompileServices& services = experiment_.services();
  const auto share = [](std::size_t done, std::size_t all) {
    return all == 0 ? 0 : static_cast<double>(done) / static_cast<double>(all);
  };
  const double compiled = share(services.variants_done, services.variants_requested);
  const bool is_compiling_all = !experiment_.options().is_guided() && compiled < 1;
  const double done = tried_ == 0 && is_compiling_all ? compiled : share(tried_, total_);
  return done > 0 ? seconds_since(start_) * (1 - done) / done : 0;
}

std::string SearchProgress::text() const {
  const CompileServices& services = experiment_.services();
  std::vector<std::string> parts;
  if (const std::size_t done = services.variants_done; done < services.variants_requested)
    parts.push_back(fmt::format("compiled {}/{}", done, services.variants_requested));
  if (tried_ > 0)
    parts.push_back(total_ > 0 ? fmt::format("tried {}/{}", tried_, total_)
                               : fmt::format("tried {}", tried_));
  if (best_ns_ > 0) parts.push_back("best " + format_duration(best_ns_));
  if (is_in_final_) parts.emplace_back("timing the contenders");
  if (const double left_s = seconds_left(); left_s >= 1)
    parts.push_back(rounded_seconds(left_s) + " left");
  return parts.empty() ? "starting" : join(parts);
}

void SearchProgress::show() {
  const bool could_search = !experiment_.options().is_guided() && total_ > least_for_a_search;
  if (could_search && !has_advised_ && seconds_since(start_) > settling_s &&
      seconds_left() > long_s) {
    has_advised_ = true;
    line_.clear();
    std::cerr << fmt::format(
        "launchbench: trying all {} configurations will take about {} more; --search guided "
        "--max-configs {} is "
        "quicker. Ctrl-C shows the ranking so far, and --resume continues.\n",
        total_, rounded_seconds(seconds_left()), std::min<std::size_t>(total_ / 4, 200));
  }
  line_.update([&] { return text(); });
}

}  // namespace launchbench::tune
