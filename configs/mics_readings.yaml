name: mics-readings
title: "Readings of MICS on Table 1's splits"
datasets: [
  alt.atheism, comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware,
  talk.politics.guns, talk.politics.mideast, talk.politics.misc, comp.windows.x, rec.autos, rec.sport.hockey,
  sci.crypt, misc.forsale, sci.med, sci.electronics, rec.sport.baseball, rec.motorcycles,
  soc.religion.christian, sci.space, talk.religion.misc]
stand_ins: true
protocol: {kind: biased-sampling}
methods:
  # A smaller grid than the default one, which would take half as long again.
  - {method: mics, grid: &grid {gamma_scale: [1.0, 0.2, 5.0], epsilon: [1.0, 0.5, 2.0], C: [1.0, 10.0, 100.0, 1e3, 1e4]}}
  - {name: W as cost, method: mics, grid: *grid, params: {bag_weighting: cost}}
  - {name: unnormalised, method: mics, grid: *grid, params: {normalization: null}}
  - {name: cosine, method: mics, grid: *grid, params: {normalization: cosine}}
  - {name: graph only, method: mics, grid: *grid, params: {bag_weighting: null, instance_weighting: false}}
  - {name: unbalanced, method: mics, grid: *grid, params: {class_weight: null}}
  - {name: iwcv, method: mics, grid: *grid, selection: iwcv}
  - {name: oracle, method: mics, grid: *grid, selection: oracle}
trials: 10
seed: 0
report: {reference: mics}
quick: {trials: 1, datasets: [rec.sport.hockey]}
