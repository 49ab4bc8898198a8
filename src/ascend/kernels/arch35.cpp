// The kernels of Ascend 950.

#define AXISFOLD_ARCH arch35

#include "ascend/kernels/entries.hpp"
#include "ascend/kernels/gather_stats_entry.hpp"
#include "ascend/kernels/nrm2_simt.hpp"
#include "ascend/kernels/restride.hpp"

const axisfold::ascend::Launchers& axisfold::ascend::arch35::launchers() {
  static const Launchers table{launch_gather_stats, launch_reduce_all, launch_moments,
                               launch_restride,     launch_nrm2_simd,  launch_nrm2_merge,
                               launch_nrm2_simt};
  return table;
}
