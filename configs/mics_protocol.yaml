name: mics-protocol
title: "Readings of MICS's text protocol"
datasets: [
  alt.atheism, comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware,
  talk.politics.guns, talk.politics.mideast, talk.politics.misc, comp.windows.x, rec.autos, rec.sport.hockey,
  sci.crypt, misc.forsale, sci.med, sci.electronics, rec.sport.baseball, rec.motorcycles,
  soc.religion.christian, sci.space, talk.religion.misc]
stand_ins: true
# A bias of 0.8 is the paper's prose, 0.2 is its reverse, and 0.5 is its formula as printed, which shifts nothing.
protocol: {kind: biased-sampling, stratified: [true, false], bias: [0.8, 0.2, 0.5]}
methods:
  - mi-svm
  - miles
  - mi-kernel
  - migraph
  - misssvm
  - mi-svm+
  - miles+
  - mics
  # libsvm's defaults: C is 1, gamma is one over the 200 features, and the classes are not weighted.
  - {name: mi-kernel untuned, method: mi-kernel, selection: none, params: {C: 1.0, gamma: 0.005, class_weight: null}}
  - {name: mi-kernel weighted, method: mi-kernel, true_weights: true}
  - {name: one threshold, method: "threshold_baseline:LargestNorm"}
trials: 10
seed: 0
report: {reference: mics}
quick: {trials: 1, datasets: [rec.sport.hockey], methods: [mi-kernel, mics, mi-kernel weighted, one threshold]}
