name: mics-table1
title: "MICS, Table 1: text categorisation under biased sampling"
datasets: [
  alt.atheism, comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware,
  talk.politics.guns, talk.politics.mideast, talk.politics.misc, comp.windows.x, rec.autos, rec.sport.hockey,
  sci.crypt, misc.forsale, sci.med, sci.electronics, rec.sport.baseball, rec.motorcycles,
  soc.religion.christian, sci.space, talk.religion.misc]
stand_ins: true
protocol: {kind: biased-sampling}
methods: [mi-svm, miles, mi-kernel, migraph, misssvm, mi-svm+, miles+, mics]
selection: cv  # or iwcv, or oracle
trials: 25
seed: 0
report: {published: mics-table1, test: paired, reference: mics}
quick: {trials: 2, datasets: [rec.sport.hockey, comp.graphics]}
