// The kernels of Atlas A2 and A3 (910B, 910_93).

#define AXISFOLD_ARCH arch22

#include "ascend/kernels/entries.hpp"
#include "ascend/kernels/gather_stats_entry.hpp"
#include "ascend/kernels/nrm2.hpp"
#include "ascend/kernels/restride.hpp"

const axisfold::ascend::Launchers& axisfold::ascend::arch22::launchers() {
  static const Launchers table{launch_gather_stats, launch_reduce_all, launch_moments,
                               launch_restride,     launch_nrm2_simd,  launch_nrm2_merge};
  return table;
}
