# ZINC-12k within 500,000 parameters.
data:
  source:
    class_path: poolx.data.ZINC
  batch_size: 64
model:
  network:
    class_path: poolx.models.Hierarchical
    init_args:
      width: 96
      layers: 0
      conv: gin+
      norm: layer  # With Muon, the noise of batch statistics is what keeps the error up.
      readout: both
      levels:
        - pool:
            select:
              class_path: poolx.select.Original
              init_args:
                selector:
                  class_path: poolx.select.Cycles
                  init_args: {max_size: 18, loose_edges: true}
            reduce: mean
            connect: overlap
          layers: 5
          exchange: true
          embed_size: true
  members: 2  # One network of this size does little better than one of 100,000 parameters.
  optimizer: muon
  lr: 0.005
  weight_decay: 0.05
  schedule: linear
trainer:
  max_epochs: 280
