#include "advise/launchers.hpp"

#include "core/text.hpp"

namespace launchbench::advise {
namespace {

using timeline::Frame;
using timeline::Site;

// The sampler reads the clock and then the frames, and the thread may have moved on in between. So
// now and then, a sample from within a launch shows whatever line comes next.
constexpr double fewest_samples_in_launches = 2;
constexpr double least_share_in_launches = 0.05;

// "torch" for ".../site-packages/torch/nn/functional.py".
std::string package_of(const Frame& frame) {
  constexpr std::string_view mark = "-packages/";
  const std::size_t at = frame.file.rfind(mark);
  if (at == std::string::npos) return "";
  const std::size_t start = at + mark.size();
  return frame.file.substr(start, frame.file.find('/', start) - start);
}

}  // namespace

const Frame* users_frame(const Site& site) {
  return site.empty() || timeline::is_installed(site.back().file) ? nullptr : &site.back();
}

bool Launchers::Evidence::shows_launching() const {
  return was_logged || (samples_in_launches >= fewest_samples_in_launches &&
                        samples_in_launches >= least_share_in_launches * samples);
}

template <class Change>
void Launchers::change_evidence(const Site& site, Change change) {
  if (site.empty() || site.front().file.empty()) return;
  if (const Frame* own = users_frame(site)) change(lines_[{own->file, own->line}]);
  if (const std::string package = package_of(site.front()); !package.empty())
    change(packages_[package]);
}

void Launchers::add_launch(const Site& site) {
  change_evidence(site, [](Evidence& evidence) { evidence.was_logged = true; });
}

void Launchers::add_sample(const Site& site, bool is_in_a_launch) {
  change_evidence(site, [&](Evidence& evidence) {
    ++evidence.samples;
    if (is_in_a_launch) ++evidence.samples_in_launches;
  });
}

bool Launchers::include(const Site& site) const {
  if (contains(site.front().file, "/utils/data/")) return false;  // PyTorch's loader.
  const auto package = packages_.find(package_of(site.front()));
  if (package != packages_.end() && package->second.shows_launching()) return true;
  const Frame* own = users_frame(site);
  if (own == nullptr) return false;
  const auto line = lines_.find({own->file, own->line});
  return line != lines_.end() && line->second.shows_launching();
}

}  // namespace launchbench::advise
