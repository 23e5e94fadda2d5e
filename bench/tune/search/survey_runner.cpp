#include "tune/search/survey_runner.hpp"

#include <algorithm>

#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

// If the first launch fails on wide data, that may be its own fault. If this many do, the kernel
// was not written for them.
constexpr std::size_t most_tried_on_wide_data = 3;

struct Answer {
  const Examinee* examinee;
  Examination first;
  std::optional<Examination> wide{};

  [[nodiscard]] bool is_whole() const {
    return !examinee->launch.has_varied_input() || (wide && wide->repeatable);
  }
};

// An output tells right from wrong if it does so on either set of data.
Examined combined(const Examinee& examinee, const Examination& first,
                  const std::optional<Examination>& wide) {
  Examined examined{.candidate = examinee.candidate,
                    .reference = {.launch = examinee.launch},
                    .repeatable = first.repeatable,
                    .blank = first.blank,
                    .fingerprint = first.fingerprint};
  std::vector<bool> weak = first.weak;
  if (wide && wide->repeatable) {
    examined.reference.uses_wide_data = true;
    examined.blank = first.blank && wide->blank;
    examined.fingerprint += " " + wide->fingerprint;
    for (std::size_t i = 0; i < weak.size(); ++i) weak[i] = weak[i] && wide->weak.at(i);
  }
  const auto weak_outputs = std::count(weak.begin(), weak.end(), true);
  if (weak_outputs > 0)
    examined.power =
        weak_outputs == std::ssize(weak) ? Candidate::Power::none : Candidate::Power::partial;
  return examined;
}

}  // namespace

SurveyRunner::SurveyRunner(Executor& executor, const Experiment& experiment, Plan settings)
    : executor_{executor}, experiment_{experiment}, settings_{std::move(settings)} {
  settings_.repetitions = 1;
  settings_.shuffled = false;
}

Case SurveyRunner::case_for(const Candidate& candidate, const Job& job) const {
  Case subject = experiment_.case_for(candidate, job, Timer::host);
  subject.group = 0;  // Nothing is timed, so all problems can share a worker.
  return subject;
}

std::vector<std::optional<Examined>> SurveyRunner::examine_first_of(
    std::vector<std::vector<Examinee>>& lists) {
  struct Question {
    std::size_t list;
    Examinee* examinee;
    bool wide;
  };
  Plan plan = settings_;
  std::vector<Question> questions;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    for (Examinee& examinee : lists[list]) {
      Job job{.launch = examinee.launch,
              .reference = {.launch = examinee.launch, .description = "the first"},
              .tolerance = examinee.candidate->job.tolerance};
      for (const bool wide : {false, true}) {
        if (wide && !examinee.launch.has_varied_input()) continue;
        job.task = wide ? Job::Task::examine_wide : Job::Task::examine;
        plan.cases.push_back(case_for(*examinee.candidate, job));
        questions.push_back({list, &examinee, wide});
      }
    }
  }

  std::vector<std::vector<Answer>> answers(lists.size());
  const auto is_wanted = [&](std::size_t index, int) {
    const Question& question = questions[index];
    const auto& so_far = answers[question.list];
    if (so_far.empty()) return !question.wide;
    if (question.wide) return so_far.back().examinee == question.examinee;
    return !so_far.back().is_whole() && so_far.size() < most_tried_on_wide_data;
  };
  const auto note = [&](std::size_t index, int, const Reply& reply) {
    const Question& question = questions[index];
    if (reply.record.outcome != Outcome::measured) {
      if (!question.wide) question.examinee->failure = reply.record;
    } else if (question.wide) {
      answers[question.list].back().wide = decode_examination(reply.record.answer);
    } else {
      answers[question.list].push_back(
          {question.examinee, decode_examination(reply.record.answer)});
    }
  };
  const std::string gpu_problem = executor_.run(plan, {.wanted = is_wanted, .on_finished = note});
  if (!gpu_problem.empty()) throw NoGpu{gpu_problem};

  std::vector<std::optional<Examined>> results(lists.size());
  for (std::size_t list = 0; list < lists.size(); ++list) {
    if (answers[list].empty()) continue;
    const Answer& best =
        answers[list].back().is_whole() ? answers[list].back() : answers[list].front();
    results[list] = combined(*best.examinee, best.first, best.wide);
  }
  return results;
}

void SurveyRunner::compare(std::vector<Comparison>& comparisons) {
  Plan plan = settings_;
  for (const Comparison& comparison : comparisons) {
    Job job = comparison.candidate->job;
    job.task = Job::Task::compare;
    job.reference = *comparison.reference;
    plan.cases.push_back(case_for(*comparison.candidate, job));
  }
  const auto records = collect(executor_, plan);
  for (std::size_t i = 0; i < comparisons.size(); ++i) {
    const Record& record = records[i].front();
    if (record.outcome == Outcome::measured) {
      comparisons[i].agreement = decode_agreement(record.answer);
    } else {
      comparisons[i].failure = record;
    }
  }
}

}  // namespace launchbench::tune
