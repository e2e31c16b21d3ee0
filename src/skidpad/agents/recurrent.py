"""sb3-contrib's PPO with an LSTM."""

from typing import Any

import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.type_aliases import RNNStates

from skidpad.agents.bridge import FeedVecEnv, learn_a_rollout, quiet
from skidpad.agents.learner import Exported
from skidpad.agents.on_policy import OnPolicyLearner
from skidpad.agents.settings import RecurrentPPOSettings
from skidpad.envs.pool import State


class RecurrentLearner(OnPolicyLearner):
    settings: RecurrentPPOSettings

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        options = self.sb3_options(lstm_hidden_size=self.settings.lstm)
        self.model = quiet(RecurrentPPO("MlpLstmPolicy", FeedVecEnv(self.feed), **options))
        self.network = self.model.policy
        self.optimisers = {"optimiser": self.network.optimizer}

    def learn(self) -> dict[str, float]:
        return learn_a_rollout(self.model, self.feed, self.steps, self.settings.rollout)

    def export(self) -> Exported:
        (header, tensors), lstm = super().export(), self.network.lstm_actor
        weight, bias = torch.cat([lstm.weight_ih_l0, lstm.weight_hh_l0], 1).T, lstm.bias_ih_l0 + lstm.bias_hh_l0
        return header | {"lstm": self.settings.lstm}, tensors | {"lstm.weight": weight, "lstm.bias": bias}

    def state(self) -> State:
        memories = torch.stack([torch.stack(pair) for pair in self.model._last_lstm_states])
        return super().state() | {"recurrent.memories": memories.cpu().numpy()}

    def restore(self, state: State) -> None:
        super().restore(state)
        memories = torch.tensor(state["recurrent.memories"], device=self.feed.device)
        self.model._last_lstm_states = RNNStates(*map(tuple, memories))
