name: mics-readings
title: "Readings of MICS on Table 1's splits"
datasets: [
  alt.atheism, comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware,
  talk.politics.guns, talk.politics.mideast, talk.politics.misc, comp.windows.x, rec.autos, rec.sport.hockey,
  sci.crypt, misc.forsale, sci.med, sci.electronics, rec.sport.baseball, rec.motorcycles,
  soc.religion.christian, sci.space, talk.religion.misc]
protocol: {kind: biased-sampling}
methods:
  - mics
  - {name: W as cost, method: mics, params: {bag_weighting: cost}}
  - {name: unnormalised, method: mics, params: {normalization: null}}
  - {name: cosine, method: mics, params: {normalization: cosine}}
  - {name: graph only, method: mics, params: {bag_weighting: null, instance_weighting: false}}
  - {name: unbalanced, method: mics, params: {class_weight: null}}
  - {name: iwcv, method: mics, selection: iwcv}
  - {name: oracle, method: mics, selection: oracle}
trials: 10
seed: 0
report: {reference: mics}
quick: {trials: 2, datasets: [rec.sport.hockey]}
