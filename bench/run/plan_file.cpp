#include "run/plan_file.hpp"

#include "core/json.hpp"

namespace launchbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, cases, settings, repetitions, timeout_s, shuffled)

void save_plan(const Plan& plan, const fs::path& path) {
  write_file(path, dump(plan));
}

Plan load_plan(const fs::path& path) {
  return Json::parse(read_file(path, std::size_t{1} << 30U)).get<Plan>();
}

}  // namespace launchbench
