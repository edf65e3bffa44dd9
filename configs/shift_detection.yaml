name: shift-detection
title: "How often the permutation test finds a shift: power with one, false alarms without"
datasets: [
  alt.atheism, comp.graphics, rec.autos, sci.med, talk.politics.guns, corel_dogs, corel_horses,
  corel_mountains, corel_sunset, corel_cars, sival_apple, sival_cokecan, sival_goldmedal,
  sival_smileyfacedoll, sival_wd40can]
stand_ins: true
protocol:
  - kind: biased-sampling
    datasets: [alt.atheism, comp.graphics, rec.autos, sci.med, talk.politics.guns]
    bias: [0.8, 0.5]
  - kind: category-shift
    datasets: [corel_dogs, corel_horses, corel_mountains, corel_sunset, corel_cars]
    bag_shift: [true, false]
    instance_shift: [true, false]
  - kind: group-shift
    datasets: [sival_apple, sival_cokecan, sival_goldmedal, sival_smileyfacedoll, sival_wd40can]
    shift: [true, false]
methods: [shift-test]
trials: 25
seed: 0
report: {metrics: [shift_detected, effective_share]}
quick: {trials: 2, datasets: [corel_dogs]}
