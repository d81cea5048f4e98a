from config.accounts.admin import groups, home, people, sign_ins, tokens  # noqa: F401
