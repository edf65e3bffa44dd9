name: text-vocabulary
title: "What the vocabulary gives: the same bags of posts, described in three ways"
datasets: [
  alt.atheism_leaky, comp.graphics_leaky, comp.os.ms-windows.misc_leaky, comp.sys.ibm.pc.hardware_leaky,
  comp.sys.mac.hardware_leaky, comp.windows.x_leaky, misc.forsale_leaky, rec.autos_leaky, rec.motorcycles_leaky,
  rec.sport.baseball_leaky, rec.sport.hockey_leaky, sci.crypt_leaky, sci.electronics_leaky, sci.med_leaky,
  sci.space_leaky, soc.religion.christian_leaky, talk.politics.guns_leaky, talk.politics.mideast_leaky,
  talk.politics.misc_leaky, talk.religion.misc_leaky,
  alt.atheism_control, comp.graphics_control, comp.os.ms-windows.misc_control, comp.sys.ibm.pc.hardware_control,
  comp.sys.mac.hardware_control, comp.windows.x_control, misc.forsale_control, rec.autos_control,
  rec.motorcycles_control, rec.sport.baseball_control, rec.sport.hockey_control, sci.crypt_control,
  sci.electronics_control, sci.med_control, sci.space_control, soc.religion.christian_control,
  talk.politics.guns_control, talk.politics.mideast_control, talk.politics.misc_control, talk.religion.misc_control,
  alt.atheism_blind, comp.graphics_blind, comp.os.ms-windows.misc_blind, comp.sys.ibm.pc.hardware_blind,
  comp.sys.mac.hardware_blind, comp.windows.x_blind, misc.forsale_blind, rec.autos_blind, rec.motorcycles_blind,
  rec.sport.baseball_blind, rec.sport.hockey_blind, sci.crypt_blind, sci.electronics_blind, sci.med_blind,
  sci.space_blind, soc.religion.christian_blind, talk.politics.guns_blind, talk.politics.mideast_blind,
  talk.politics.misc_blind, talk.religion.misc_blind]
protocol: {kind: holdout, test_share: 0.5, test_as_target: true}  # biased sampling would draw by the features, which differ
methods:
  - auto
  - {name: with rarity, method: auto, params: {rarity: true}}
  - mi-kernel
  - migraph
  - mics
  - miles
  - mi-svm
trials: 2
seed: 0
report:
  metrics: [accuracy, auc]
  groups:
    leaky: [
      alt.atheism_leaky, comp.graphics_leaky, comp.os.ms-windows.misc_leaky, comp.sys.ibm.pc.hardware_leaky,
      comp.sys.mac.hardware_leaky, comp.windows.x_leaky, misc.forsale_leaky, rec.autos_leaky, rec.motorcycles_leaky,
      rec.sport.baseball_leaky, rec.sport.hockey_leaky, sci.crypt_leaky, sci.electronics_leaky, sci.med_leaky,
      sci.space_leaky, soc.religion.christian_leaky, talk.politics.guns_leaky, talk.politics.mideast_leaky,
      talk.politics.misc_leaky, talk.religion.misc_leaky]
    control: [
      alt.atheism_control, comp.graphics_control, comp.os.ms-windows.misc_control, comp.sys.ibm.pc.hardware_control,
      comp.sys.mac.hardware_control, comp.windows.x_control, misc.forsale_control, rec.autos_control,
      rec.motorcycles_control, rec.sport.baseball_control, rec.sport.hockey_control, sci.crypt_control,
      sci.electronics_control, sci.med_control, sci.space_control, soc.religion.christian_control,
      talk.politics.guns_control, talk.politics.mideast_control, talk.politics.misc_control,
      talk.religion.misc_control]
    blind: [
      alt.atheism_blind, comp.graphics_blind, comp.os.ms-windows.misc_blind, comp.sys.ibm.pc.hardware_blind,
      comp.sys.mac.hardware_blind, comp.windows.x_blind, misc.forsale_blind, rec.autos_blind, rec.motorcycles_blind,
      rec.sport.baseball_blind, rec.sport.hockey_blind, sci.crypt_blind, sci.electronics_blind, sci.med_blind,
      sci.space_blind, soc.religion.christian_blind, talk.politics.guns_blind, talk.politics.mideast_blind,
      talk.politics.misc_blind, talk.religion.misc_blind]
quick: {trials: 1, datasets: [rec.sport.hockey_leaky]}
