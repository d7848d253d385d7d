"""The bandit algorithms, one to a file. Importing a file registers its agent, and this is the listed order."""

# isort: off
from kmax_agents.bandits import cucb
from kmax_agents.bandits import cucb_ordered
from kmax_agents.bandits import cucb_discrete
from kmax_agents.bandits import cucb_variance
from kmax_agents.bandits import cucb_conservative
from kmax_agents.bandits import cucb_semi
from kmax_agents.bandits import sdcb
from kmax_agents.bandits import cv_ucb
from kmax_agents.bandits import set_ucb
from kmax_agents.bandits import dart
from kmax_agents.bandits import thompson
from kmax_agents.bandits import kl_cucb
from kmax_agents.bandits import epsilon_greedy
from kmax_agents.bandits import uniform
from kmax_agents.bandits import optimal
