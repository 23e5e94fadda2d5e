#include "tune/job/survey.hpp"

#include "core/json.hpp"

namespace launchbench::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Examination, repeatable, blank, weak, fingerprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Agreement, matches, own_share_undone, reference_share_undone)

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
