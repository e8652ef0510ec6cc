"""Active release, after Erdemir, Dragotti and Gündüz."""
