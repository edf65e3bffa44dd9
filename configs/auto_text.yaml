name: auto-text
title: "auto on MICS's Table 1"
datasets: [
  alt.atheism, comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware,
  talk.politics.guns, talk.politics.mideast, talk.politics.misc, comp.windows.x, rec.autos, rec.sport.hockey,
  sci.crypt, misc.forsale, sci.med, sci.electronics, rec.sport.baseball, rec.motorcycles,
  soc.religion.christian, sci.space, talk.religion.misc]
stand_ins: true
protocol: {kind: biased-sampling}
# Every method that suits. Those that trail on the first splits run only those. A network searches no grid.
methods:
  - auto
  - mi-svm
  - miles
  - mi-kernel
  - migraph
  - misssvm
  - mi-svm+
  - miles+
  - mics
  - {method: milud, trials: 1}
  - {method: pu-skc, trials: 1}
  - {method: citation-knn, trials: 1}
  - {method: amilgdm, trials: 1}
  - {method: ki-svm, trials: 1}
  - bag-svm
  - {method: em-dd, trials: 1}
  - {method: mivlad, trials: 1}
  - {method: mifv, trials: 1}
  - mind
  - {method: mean-pool, trials: 1}
  - {method: max-pool, trials: 1}
  - {method: softmax-pool, trials: 1}
  - {method: mi-net, selection: none, trials: 1}
  - {method: abmil, selection: none, trials: 1}
  - {method: dsmil, selection: none, trials: 1}
  - {method: clam, selection: none, trials: 1}
  - {method: transmil, selection: none, trials: 1}
trials: 25
seed: 0
report:
  published: mics-table1
  groups:
    development: [
      alt.atheism, comp.os.ms-windows.misc, comp.sys.mac.hardware, misc.forsale, rec.motorcycles,
      rec.sport.hockey, sci.electronics, sci.space, talk.politics.guns, talk.politics.misc]
    held-out: [
      comp.graphics, comp.sys.ibm.pc.hardware, talk.politics.mideast, comp.windows.x, rec.autos, sci.crypt,
      sci.med, rec.sport.baseball, soc.religion.christian, talk.religion.misc]
quick: {trials: 2, datasets: [rec.sport.hockey], methods: [auto, mi-kernel, mics]}
