# What is public: each name, with those of its methods and properties that are. The API reference is made from this
# list. Every method of `milrun list methods` is public too, under its class's name.
Functions:
  milrun.check_leaks:
  milrun.compare:
  milrun.detect_shift:
  milrun.estimate_prior:
  milrun.evaluate:
  milrun.fit:
  milrun.fit_model:
  milrun.load_dataset:
  milrun.load_model:
  milrun.make_method:
  milrun.memory_budget:
  milrun.read_bags:
  milrun.read_new:
  milrun.run_config:
Data:
  milrun.Bags:
    [instances, sizes, owner, n_features, n_instances, from_list, from_frame, from_sizes, join, with_instances, blocks,
     means, sum, mean, max, min, split]
  milrun.Dataset: [labeled, y, unlabeled, setting, one_class, together, subset, counts, class_counts]
  milrun.Unlabeled:
  milrun.BagImputer: [fit, transform]
  milrun.BagScaler: [mean_, scale_, fit, transform]
Fitting and predicting:
  milrun.BagClassifier: [fit, decision_function, predict, instance_scores, score]
  milrun.Tuned: [predict_proba]
  milrun.AutoRegressor: [fit, predict, predict_interval, instance_scores, score]
  milrun.AutoSurvival: [fit, predict, predict_survival, instance_scores, score]
  milrun.TrainingSet: [one_class]
  milrun.Search:
  milrun.FitContext: [share]
  milrun.Model:
    [classes_, covariates, approximated, predictions, decision_function, predict, predict_proba, at_false_alarm_rate,
     save]
  milrun.Predictions: [ids, labels, probabilities, to_frame, instance_frame, metrics, by_target]
  milrun.Results: [predictions]
Errors and warnings:
  milrun.InputError:
  milrun.MemoryBudgetError:
  milrun.UnavailableError:
  milrun.ApproximationWarning:
Parts for your own methods and protocols:
  milrun.core.examples.witness_bags:
  milrun.methods.base.Method:
  milrun.methods.base.Positive:
  milrun.scorers.kernels.SetKernelExpansion:
  milrun.evaluation.protocols.split.Protocol: [check, draw]
  milrun.evaluation.protocols.split.split_at:
Methods:
  milrun.Rarity: [predict_proba]
  milrun.Auto: [predict_proba]
  milrun.InstanceForest: [predict_proba]
  milrun.LandmarkRidge: [predict_proba]
  milrun.SummaryForest: [predict_proba]
  milrun.MICS: [effective_sample_size_, instance_weights]
  milrun.MILUD: [generalization_bound]
