#include "tune/job/answers.hpp"

#include "core/json.hpp"

namespace launchbench::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Examination, repeatable, blank, weak, fingerprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Agreement, matches, own_share_undone, reference_share_undone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Roofs, memory_gb_s, l2_gb_s, same_size_gb_s, float_gflop_s,
                                   double_gflop_s, tensor_gflop_s)

std::string encode(const Roofs& roofs) {
  return dump(roofs);
}

Roofs decode_roofs(const std::string& answer) {
  return Json::parse(answer).get<Roofs>();
}

std::string encode(const Examination& examination) {
  return dump(examination);
}

std::string encode(const Agreement& agreement) {
  return dump(agreement);
}

Examination decode_examination(const std::string& answer) {
  return Json::parse(answer).get<Examination>();
}

Agreement decode_agreement(const std::string& answer) {
  return Json::parse(answer).get<Agreement>();
}

}  // namespace launchbench::tune
