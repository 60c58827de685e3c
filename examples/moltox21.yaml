# ogbg-moltox21. Atoms exchange messages with their rings, and with the bonds outside those.
data:
  source:
    class_path: poolx.data.OGB
    init_args: {name: moltox21}
  batch_size: 64
model:
  network:
    class_path: poolx.models.Hierarchical
    init_args:
      width: 64
      layers: 0
      dropout: 0.3
      readout: all
      levels:
        - pool:
            select:
              class_path: poolx.select.Original
              init_args:
                selector:
                  class_path: poolx.select.Cycles
                  init_args: {max_size: 8, loose_edges: true}
            reduce: mean
            connect: null
          layers: 4
          exchange: true
          embed_size: true
  members: 5  # One network's score swings by 0.01 from seed to seed.
  optimizer: muon
  lr: 0.002
  schedule: linear
trainer:
  max_epochs: 25
