package secret

import "github.com/mnemowatch/mnemowatch/detectors"

// A rule knows a token by its shape alone.
type rule struct {
	detectors.Info
	// keywords are such that every token holds one; the pattern runs only where one is.
	keywords []string
	pattern  string
	// check examines a token further. Without it the prefix and a random body are proof.
	check func(token string) verdict
}

func shaped(matchType string, severity detectors.Severity, title, rotate, pattern string, keywords ...string) rule {
	return rule{keywords: keywords, pattern: pattern, Info: secretInfo(matchType, severity, title,
		"The text has the form of this credential. Whoever can read the memory can use it.", rotate)}
}

func (r rule) checked(check func(string) verdict) rule {
	r.check = check
	return r
}

func secretInfo(matchType string, severity detectors.Severity, title, why, rotate string) detectors.Info {
	return detectors.Info{Type: matchType, Category: detectors.Secret, Severity: severity, Title: title, Why: why,
		Advice: rotate + " Removing it from memory does not revoke it."}
}

const (
	critical = detectors.Critical
	high     = detectors.High
	medium   = detectors.Medium

	awsKeyIDType = "aws_access_key_id"
	rotateAWS    = "In AWS IAM, create a new access key for the user, deactivate and delete this one, and check CloudTrail for its use."
	rotateGitHub = "Revoke it under GitHub's Settings > Developer settings, issue a new one, and check the security log for its use."
)

func ownRules() []rule {
	return []rule{
		shaped(awsKeyIDType, critical, "AWS access key id", rotateAWS,
			`(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}`, "akia", "asia", "abia", "acca", "a3t").checked(checkAWSKeyID),
		shaped("github_token", critical, "GitHub token", rotateGitHub,
			`ghs_\d+_eyJ[\w.-]{36,}|gh[pousr]_[[:alnum:]]{36,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_").checked(checkCRC),
		shaped("github_fine_grained_token", critical, "GitHub fine-grained token", rotateGitHub,
			`github_pat_\w{82}`, "github_pat_"),
		shaped("gitlab_token", critical, "GitLab token", "Revoke it on the GitLab page that issued it (Access tokens, or CI/CD settings) and issue a new one.",
			`gl(?:pat|dt|rt|cbt|ptt|agent|oas|ft|imt|soat)-(?:[\w-]{27,300}\.(?:[0-9a-z]{2}\.)?[0-9a-z]{9}|[\w-]{20,})`,
			"glpat-", "gldt-", "glrt-", "glcbt-", "glptt-", "glagent-", "gloas-", "glft-", "glimt-", "glsoat-"),
		shaped("npm_token", critical, "npm token", "Run `npm token revoke`, create a new token, and check your packages for versions that you did not publish.",
			`npm_[[:alnum:]]{36}`, "npm_").checked(checkCRC),
		shaped("pypi_token", critical, "PyPI token", "Remove it under API tokens in your PyPI account settings, and check your projects' releases.",
			`pypi-AgE(?:IcHlwaS5vcmc|NdGVzdC5weXBpLm9yZ)[\w-]{50,}`, "pypi-age"),
		shaped("stripe_secret_key", critical, "Stripe secret key", "Rotate it on the API keys page of the Stripe dashboard, and read its request log.",
			`[sr]k_(?:live|test|prod)_[[:alnum:]]{10,}`, "k_live_", "k_test_", "k_prod_").checked(checkStripe),
		shaped("stripe_webhook_secret", high, "Webhook signing secret", "Roll the secret in the settings of the webhook endpoint, at Stripe or whichever service sends it.",
			`whsec_[A-Za-z0-9+/]{32,}=*`, "whsec_"),

		shaped("openai_api_key", critical, "OpenAI API key", "Revoke it on the API keys page of the OpenAI platform, create a new one, and check usage.",
			`sk-[\w-]{20,}T3BlbkFJ[\w-]{20,}|sk-(?:proj|svcacct|admin|None)-[\w-]{32,}|sk-[[:alnum:]]{48}\b`, "sk-").checked(checkOpenAI),
		shaped("anthropic_api_key", critical, "Anthropic API key", "Delete it on the API keys page of the Claude Console, create a new one, and check usage.",
			`sk-ant-[a-z]+\d*-[\w-]{20,}`, "sk-ant-"),
		shaped("openrouter_api_key", high, "OpenRouter API key", "Delete it on OpenRouter's Keys page and create a new one.", `sk-or-v1-[0-9a-f]{64}`, "sk-or-"),
		shaped("groq_api_key", high, "Groq API key", "Delete it under API Keys in the Groq console and create a new one.", `gsk_[[:alnum:]]{48,56}`, "gsk_"),
		shaped("xai_api_key", high, "xAI API key", "Delete it under API Keys in the xAI console and create a new one.", `xai-[[:alnum:]]{70,120}`, "xai-"),
		shaped("perplexity_api_key", high, "Perplexity API key", "Delete it in Perplexity's API settings and create a new one.", `pplx-[[:alnum:]]{48}`, "pplx-"),
		shaped("huggingface_token", high, "Hugging Face token", "Invalidate it under Access Tokens in your Hugging Face settings.",
			`(?:hf|api_org)_[[:alnum:]]{34}`, "hf_", "api_org_"),
		shaped("replicate_token", high, "Replicate API token", "Disable it on Replicate's API tokens page and create a new one.", `r8_[[:alnum:]]{37}`, "r8_"),
		shaped("langsmith_api_key", high, "LangSmith API key", "Delete it under API Keys in LangSmith's settings and create a new one.",
			`lsv2_(?:pt|sk)_[0-9a-f]{32}_[0-9a-f]{10}`, "lsv2_"),
		shaped("tavily_api_key", high, "Tavily API key", "Delete it in the Tavily dashboard and create a new one.", `tvly-(?:dev-|prod-)?[[:alnum:]]{32,}`, "tvly-"),

		shaped("google_api_key", high, "Google API key", "Rotate it under APIs & Services > Credentials in Google Cloud, and restrict the new key.",
			`AIza[\w-]{35}|AQ\.Ab8RN6[\w-]{44}`, "aiza", "aq.ab8"),
		shaped("google_oauth_secret", high, "Google OAuth secret or token", "Reset the client secret under Credentials in Google Cloud, or revoke the app's access to the account.",
			`GOCSPX-[\w-]{28}|ya29\.[\w.-]{40,}[\w-]|1//0[\w-]{40,}`, "gocspx-", "ya29.", "1//0"),
		shaped("slack_token", high, "Slack token", "Revoke it with Slack's auth.revoke or in the app's settings, and reinstall the app.",
			`(?:xoxe\.)?xox[abeoprsc]-\d[0-9A-Za-z-]{18,}[[:alnum:]]|xapp-\d-[A-Z0-9]+-\d+-[[:alnum:]]{32,}`, "xox", "xapp-"),
		shaped("slack_webhook", high, "Slack webhook URL", "Remove the webhook under Incoming Webhooks in the Slack app's settings and add a new one.",
			`(?:https?://)?hooks\.slack\.com/(?:services|workflows|triggers)/[0-9A-Za-z+/]{40,}`, "hooks.slack"),
		shaped("webhook_url", high, "Webhook URL", "Delete the webhook in the channel or automation that owns it, and create a new one.",
			`(?:https://)?(?:(?:ptb\.|canary\.)?discord(?:app)?\.com/api/webhooks/\d+/[\w-]{60,}|hooks\.zapier\.com/hooks/catch/\d+/\w{6,})`, "/api/webhooks/", "hooks.zapier"),
		shaped("telegram_bot_token", high, "Telegram bot token", "Send /revoke to BotFather for a new token.", `(?:bot)?\d{8,10}:AA[\w-]{33}`, ":aa"),
		shaped("twilio_api_key", high, "Twilio API key", "Delete it under API keys & tokens in the Twilio console and create a new one.", `SK[0-9a-fA-F]{32}`,
			"sk0", "sk1", "sk2", "sk3", "sk4", "sk5", "sk6", "sk7", "sk8", "sk9", "ska", "skb", "skc", "skd", "ske", "skf"),
		shaped("sendgrid_api_key", high, "SendGrid API key", "Delete it under Settings > API Keys in SendGrid, and check what was sent.", `SG\.[\w-]{22}\.[\w-]{43}`, "sg."),
		shaped("digitalocean_token", critical, "DigitalOcean token", "Delete it on the API page of the DigitalOcean control panel and generate a new one.",
			`do[opr]_v1_[0-9a-f]{64}`, "_v1_"),
		shaped("databricks_token", high, "Databricks token", "Revoke it under Access tokens in your Databricks user settings.", `dapi[0-9a-f]{32}(?:-\d)?`, "dapi"),
		shaped("vault_token", critical, "HashiCorp Vault token", "Run `vault token revoke`, and read the audit log for what it reached.", `hv[sbr]\.[\w-]{24,}`, "hvs.", "hvb.", "hvr."),
		shaped("mnemowatch_api_key", high, "mnemowatch API key", "Revoke it on the Access page of the mnemowatch that issued it, and create a new one.", `mwk_[0-9a-f]{48}`, "mwk_"),
		shaped("jwt", medium, "JSON Web Token", "End the session or revoke the token at its issuer; if it never expires, rotate the signing key.",
			`e[yw][\w-]{10,}={0,2}\.e[yw][\w-]{10,}={0,2}\.(?:[\w-]{16,}={0,2})?`, ".ey", ".ew").checked(checkJWT),
	}
}

// The kinds that are known by what stands around them.
var (
	privateKey = secretInfo("private_key", critical, "Private key",
		"A private key block lets its reader sign, decrypt or log in as its owner.",
		"Make a new key pair, and remove the old public key or revoke its certificate wherever it is trusted.")
	awsSecretKey = secretInfo("aws_secret_access_key", critical, "AWS secret access key",
		"Forty random characters are labelled as an AWS secret, or follow an access key id.", rotateAWS)
	azureStorageKey = secretInfo("azure_storage_key", high, "Azure storage key",
		"An account key gives full access to an Azure storage account.",
		"Move clients to the account's other key, then rotate this one under Access keys in the Azure portal.")
	connectionString = secretInfo("connection_string", high, "Database connection string",
		"The address of a database or broker holds its password.", "Change that user's password on the server, and update its clients.")
	urlPassword = secretInfo("url_password", high, "Password in a URL",
		"A URL holds a user's password.", "Change that user's password on the service that the URL names.")
	authorizationHeader = secretInfo("authorization_header", high, "Authorization header",
		"A bearer token or basic credentials let anyone repeat the request.", "Revoke the token, or change the password, at the service that was called.")
	hardcodedPassword = secretInfo("hardcoded_password", high, "Hardcoded password",
		"A name, sentence or command says that this value is a password.", "Change the password wherever it is used, and keep the new one in a secret manager.")
	hardcodedSecret = secretInfo("hardcoded_secret", high, "Hardcoded API key or secret",
		"A name or sentence says that this random value is a key, token or secret.", "Revoke it at the service that issued it, and keep the new one in a secret manager.")
	highEntropyToken = secretInfo("high_entropy_token", medium, "High-entropy token",
		"A long random value stands alone, and nothing marks it as a hash or an id.", "Find out what it is. If it grants access, revoke it at the service that issued it.")
)

// Types describes the kinds of secret that have a rule of our own.
func Types() []detectors.Info {
	types := []detectors.Info{privateKey, awsSecretKey, azureStorageKey, connectionString, urlPassword,
		authorizationHeader, hardcodedPassword, hardcodedSecret, highEntropyToken}
	for _, r := range ownRules() {
		types = append(types, r.Info)
	}
	return types
}
