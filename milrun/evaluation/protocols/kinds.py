"""Each `kind` of protocol, with its class in this package and what it does. Reading this list imports none."""

KINDS = {
    "negative-unlabeled": ("one_class:NegativeUnlabeled", "A few labelled negative bags, and many unlabelled (MILUD)"),
    "positive-unlabeled": ("one_class:PositiveUnlabeled", "A few labelled positive bags, and many unlabelled"),
    "biased-sampling": ("shift:BiasedSampling", "Bags with a large feature sum are likelier to train (MICS, text)"),
    "category-shift": ("shift:CategoryShift", "Test negatives come from new categories (MICS, images)"),
    "group-shift": ("shift:GroupShift", "Half of the groups train, such as SIVAL's scenes, and the others test"),
    "cross-validation": ("resampling:CrossValidation", "Repeated stratified cross-validation"),
    "holdout": ("resampling:Holdout", "One stratified random split for each trial"),
    "given-splits": ("given:GivenSplits", "Each of the dataset's own splits, once"),
    "planted-witness": ("planted:PlantedWitness", "Bags drawn from a pool of instances, half with a few witnesses"),
}
