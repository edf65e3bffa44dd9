name: auto-ablation
title: "auto with each part left out"
datasets: [
  corel_bm, corel_hd, sival_ab, sival_bc, atoms, bonds, elephant, tiger, alt.atheism, comp.graphics,
  comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware, talk.politics.guns,
  talk.politics.mideast, talk.politics.misc, comp.windows.x, rec.autos, rec.sport.hockey, sci.crypt,
  misc.forsale, sci.med, sci.electronics, rec.sport.baseball, rec.motorcycles, soc.religion.christian,
  sci.space, talk.religion.misc, corel_dogs, corel_horses, corel_mountains, corel_sunset, corel_cars,
  sival_apple, sival_cokecan, sival_goldmedal, sival_smileyfacedoll, sival_wd40can, musk1, musk2, fox]
protocol:
  - kind: negative-unlabeled
    negative_prior: [0.1, 0.5]
    datasets: [corel_bm, corel_hd, sival_ab, sival_bc, atoms, bonds, elephant, tiger]
  - kind: biased-sampling
    datasets: [
      alt.atheism, comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware,
      talk.politics.guns, talk.politics.mideast, talk.politics.misc, comp.windows.x, rec.autos,
      rec.sport.hockey, sci.crypt, misc.forsale, sci.med, sci.electronics, rec.sport.baseball,
      rec.motorcycles, soc.religion.christian, sci.space, talk.religion.misc]
  - kind: category-shift
    datasets: [corel_dogs, corel_horses, corel_mountains, corel_sunset, corel_cars]
  - kind: group-shift
    datasets: [sival_apple, sival_cokecan, sival_goldmedal, sival_smileyfacedoll, sival_wd40can]
  - kind: holdout
    datasets: [musk1, musk2, elephant, fox, tiger]
methods:
  - auto
  - {name: no summary forest, method: auto, params: {summary_forest: false}}
  - {name: no instance forest, method: auto, params: {instance_forest: false}}
  - {name: no landmark ridge, method: auto, params: {landmark_ridge: false}}
  - {name: no rarity, method: auto, params: {rarity: false}}
  - {name: no new negatives, method: auto, params: {new_negatives: false}}
trials: 5
seed: 0
quick: {trials: 1, datasets: [corel_hd, corel_dogs]}
