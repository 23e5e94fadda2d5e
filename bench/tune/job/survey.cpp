#include "tune/job/survey.hpp"

#include <fmt/format.h>

#include "core/json.hpp"

namespace launchbench::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Survey, kind, blank, lacks, completes)

std::string encode(const Survey& survey) {
  return dump(survey);
}

Survey decode_survey(const std::string& answer) {
  return Json::parse(answer).get<Survey>();
}

std::vector<std::string> stored_outputs(const Job& job, const std::string& folder,
                                        std::size_t kind) {
  std::vector<std::string> files;
  for (const Buffer& buffer : job.buffers) {
    if (buffer.is_output())
      files.push_back(fmt::format("{}/kind{}-output{}", folder, kind, files.size()));
  }
  return files;
}

}  // namespace launchbench::tune
