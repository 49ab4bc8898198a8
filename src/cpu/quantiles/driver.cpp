#include "cpu/quantiles/driver.hpp"

#include "cpu/quantiles/routes.hpp"

namespace axisfold::cpu::quantiles {

void run(const core::QuantileProblem& problem, const MutableView& output, const Tuning& tuning) {
  const Job job(problem, output, tuning);
  const int64_t lanes = job.target.vector_bytes / job.key_bytes;
  if (job.term_count > 0 && job.term_count <= tuning.network_terms_per_lane * lanes &&
      job.slice_count >= 2 * lanes) {
    sort_in_lanes(job);
  } else if (!suits_sieve(job)) {
    select_gathered(job);
  } else if (const std::vector<int64_t> failed = sieve(job); !failed.empty()) {
    select_gathered(job, failed);
  }
}

}  // namespace axisfold::cpu::quantiles
